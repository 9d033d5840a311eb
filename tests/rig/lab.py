"""The owner of everything that a test makes, which it takes down in reverse order."""
import contextlib
import dataclasses
import itertools
import os
import secrets
import socket
import struct
import subprocess

from .agent import Agent
from .capture import Capture
from .cgroup import Cgroup, cgroup2_mount
from .host import Host, Netns
from .system import TIMEOUT, program, run
from .traffic import Reader, Sender

MIN_QUEUE_PACKETS = 64


@dataclasses.dataclass
class Connection:
    client: socket.socket
    server: socket.socket
    listener: socket.socket


class Lab:
    """A context manager. `parent` is its own cgroup, where sockfit attaches for any target."""

    def __init__(self):
        self.name = f"sockfit-lab-{os.getpid()}-{secrets.token_hex(3)}"
        self.cleanup = contextlib.ExitStack()
        self.parent = Cgroup(cgroup2_mount()).child(self.name)
        self.cleanup.callback(self.parent.remove)
        self._numbers = itertools.count(1)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.cleanup.close()

    def cgroup(self, name):
        return self.parent.child(name)

    def host(self):
        """A new network namespace with only loopback."""
        name = f"{self.name}-{next(self._numbers)}"
        run("ip", "netns", "add", name)
        self.cleanup.callback(run, "ip", "netns", "delete", name, check=False)
        host = Host(self.cleanup, Netns(name))
        host.ip("link set lo up")
        # One connection must not teach the next, and a closed one must not linger for minutes.
        host.sysctl("net.ipv4.tcp_no_metrics_save", 1)
        host.sysctl("net.ipv4.tcp_orphan_retries", 3)
        host.sysctl("net.ipv6.conf.default.accept_dad", 0)
        return host

    def veth(self, mtu=1500, offloads=True, between=(None, None)):
        """Two hosts joined by a veth pair. `between` names hosts to reuse."""
        a, b = self._link_ends("veth", between)
        a.ip(f"link add {a.device} type veth peer name {b.device} netns {b.netns.name}")
        for end in a, b:
            if not offloads:
                end.run("ethtool", "-K", end.device, "tso", "off", "gso", "off", "gro", "off")
            _bring_up(end, mtu)
        return a, b

    def delayed(self, rtt_ms, mbit=100, mtu=1500, loss_percent=0, queue_ms=None,
                between=(None, None)):
        """Two hosts joined by a delay line, whose queue holds one RTT unless told otherwise."""
        a, b = self._link_ends("delay", between)
        if queue_ms is None:
            queue_ms = max(rtt_ms, MIN_QUEUE_PACKETS * mtu * 8 / (mbit * 1000))
        line = a.spawn(program("delayline"), a.netns.path, b.netns.path, a.device,
                       rtt_ms, mbit, queue_ms, loss_percent, stdout=subprocess.PIPE)
        if line.stdout.readline() != b"ready\n":
            raise RuntimeError("the delay line did not start")
        for end in a, b:
            # The long device queue leaves all losses to the delay line's own.
            _bring_up(end, mtu, "txqueuelen 20000")
        return a, b

    def _link_ends(self, kind, between):
        number = next(self._numbers)
        return [Host(self.cleanup, (host or self.host()).netns, f"{kind}{number}",
                     f"10.77.{number}.{side}", f"fd77:{number}::{side}")
                for side, host in enumerate(between, 1)]

    def connect(self, client, server, family=socket.AF_INET, listener=None, port=0, prepare=None):
        """Both ends of a new connection. prepare(socket) runs on the client before connect()."""
        listener = listener or server.listen(family, port)
        outgoing = client.socket(family)
        if prepare:
            prepare(outgoing)
        outgoing.connect((server.address(family), listener.getsockname()[1]))
        return self.accept(outgoing, listener)

    def accept(self, outgoing, listener):
        """The Connection of a socket that the caller has connected in some way of its own."""
        accepted = self.cleanup.enter_context(listener.accept()[0])
        accepted.settimeout(TIMEOUT)
        for end in outgoing, accepted:
            self.cleanup.callback(reset, end)
        return Connection(outgoing, accepted, listener)

    def sender(self, sock, **options):
        return self.cleanup.enter_context(Sender(sock, **options))

    def reader(self, sock, **options):
        return self.cleanup.enter_context(Reader(sock, **options))

    def capture(self, host):
        return self.cleanup.enter_context(Capture(host))

    def agent(self, verb, target, *arguments, wait=True, **options):
        """Starts `sockfit VERB TARGET ARGUMENTS...` and waits for its first status record."""
        agent = self.cleanup.enter_context(Agent(verb, target, *arguments, **options))
        if wait:
            agent.wait_for(type="status")
        return agent


def reset(sock):
    """Closes with a reset, which frees the queues at once."""
    if sock.fileno() >= 0:
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        sock.close()


def _bring_up(end, mtu, settings=""):
    end.ip(f"link set {end.device} mtu {mtu} {settings} up",
           f"address add {end.ipv4}/24 dev {end.device}",
           f"address add {end.ipv6}/64 dev {end.device} nodad")
