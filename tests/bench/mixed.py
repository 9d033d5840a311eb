"""A server with 200 nearby connections that burst and then stall, and one distant flow."""
import contextlib
import re
import time
from pathlib import Path

from rig import K, Lab, M, wait_until

from .tables import at_least, at_most, figure, ratios, table, unjudged
from .transfers import AUTO, LONG, PORT, Flows, measure, set_sysctls

CONNECTIONS, BURST = 200, 16 * M
# All 200 at once would take an untuned server to the host's tcp_mem threshold.
BASELINE_BATCH = 10
# These keep the memory at the far end of the nearby connections small, in every case alike.
THRIFTY_PEER = {"tcp_notsent_lowat": 128 * K, "tcp_rmem": f"4096 131072 {512 * K}"}
DEFAULTS, SOCKFIT = "defaults", "`auto`"
SERVERS = {
    ("sending", DEFAULTS): {},
    ("sending", "`tcp_wmem` ceiling 256K"): {"tcp_wmem": f"4096 16384 {256 * K}"},
    ("sending", "`tcp_notsent_lowat` 128K"): {"tcp_notsent_lowat": 128 * K},
    ("sending", SOCKFIT): {},
    ("receiving", DEFAULTS): {},
    ("receiving", "`tcp_rmem` ceiling 256K"): {"tcp_rmem": f"4096 131072 {256 * K}"},
    ("receiving", "`tcp_rcvbuf_low_rtt` 1000"): {"tcp_rcvbuf_low_rtt": 1000},
    ("receiving", SOCKFIT): {},
}


def socket_memory(host):
    """Queued for receiving and sending, and allocated ahead, over the whole namespace."""
    listing = host.within(None).run("ss", "-tnmH").stdout
    return sum(int(size) for sizes in re.findall(r"skmem:\(r(\d+),.*?,f(\d+),w(\d+)", listing)
               for size in sizes)


def settled_memory(host):
    earlier, memory = 0, socket_memory(host)
    while memory > earlier * 1.01:
        time.sleep(0.05)
        earlier, memory = memory, socket_memory(host)
    return memory


class Server:
    def __init__(self, lab, direction, name):
        self.sending, self.tuned = direction == "sending", name == SOCKFIT
        self.near, self.near_peer = lab.veth()
        self.far, self.far_peer = lab.delayed(**LONG, between=(self.near, None))
        set_sysctls(self.near, SERVERS[direction, name])
        set_sysctls(self.near_peer, THRIFTY_PEER)
        self.target = lab.cgroup("target")
        if self.tuned:
            lab.agent("run", self.target, *AUTO, interval=None)

    def flows(self, end, peer, *arguments, **options):
        ends = (end.within(self.target), peer) if self.sending else (peer, end.within(self.target))
        return Flows(*ends, "-c", "cubic", *arguments, **options)

    def stall(self, count):
        flows = self.flows(self.near, self.near_peer, "-n", count, reader="burst")
        wait_until(lambda: flows.receiver.ask()["bytes"] >= count * BURST, "the bursts")
        return flows

    def stalled_mb(self, connections):
        """Under sockfit they are all open at once, and stay so beside the distant flow."""
        batch = connections if self.tuned else min(BASELINE_BATCH, connections)
        total = 0
        for _ in range(connections // batch):
            flows = self.stall(batch)
            total += settled_memory(self.near)
            if not self.tuned:
                flows.end()
        return total / 1e6


def one_run(keys, effort):
    with contextlib.ExitStack() as stack:
        servers = [Server(stack.enter_context(Lab()), *key) for key in keys]
        memory = [server.stalled_mb(effort.count(CONNECTIONS)) for server in servers]
        distant = [server.flows(server.far, server.far_peer, port=PORT + 1) for server in servers]
        return memory, measure(distant, effort.seconds(13), effort.seconds(5))


def run(effort):
    keys = [key for key, sysctls in SERVERS.items()
            if all(Path("/proc/sys/net/ipv4", name).exists() for name in sysctls)]
    runs = [one_run(keys, effort) for _ in effort.runs(3)]
    memory, rates = ({key: [each[part][index] for each in runs] for index, key in enumerate(keys)}
                     for part in (0, 1))
    rows = []
    for key in keys:
        share = figure(ratios(memory[key], memory[key[0], DEFAULTS]), "×")
        speed = figure(ratios(rates[key], rates[key[0], DEFAULTS]), "×")
        tuned = key[1] == SOCKFIT
        rows.append([*key, figure(memory[key]),
                     *(at_most(share, 0.1) if tuned else unjudged(share)),
                     figure(rates[key]), *(at_least(speed, 0.95) if tuned else unjudged(speed))])
    return [table("mixed", "200 stalled nearby connections beside one 180 ms flow",
                  ["Server", "Setting", "Memory, MB", "Of defaults", "Target", "",
                   "Long flow, MB/s", "Of defaults", "Target", ""], rows)]
