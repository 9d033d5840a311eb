"""Each verdict, produced on purpose, with both ends under caps that bind only where meant to."""
import dataclasses
import socket

import pytest

from rig import K, flow_id, wait_until
from rig.options import congestion, option

SETTLED_SAMPLES = 3


@dataclasses.dataclass
class Cause:
    """What slows a flow, and what its sender and its receiver should say of it."""

    tx_limit: str
    rx_limit: str
    send_cap: str = "4M"
    recv_cap: str = "4M"
    rtt_ms: int = 100  # long beside a busy machine's jitter, which looks like a queue on the path
    path: dict = dataclasses.field(default_factory=dict)
    sender: dict = dataclasses.field(default_factory=dict)
    reader: dict = dataclasses.field(default_factory=dict)
    sndbuf: int = 0
    rcvbuf: int = 0
    black_hole: bool = False
    bbr_tx_limit: str = ""  # where pacing keeps the sender from the limit that cubic meets


CAUSES = {
    "silence": Cause("idle", "idle", sender={"total": 1000}),
    "slow-writer": Cause("app", "upstream", sender={"rate": 50 * K}),
    "slow-writer-small-caps": Cause("app", "upstream", "64K", "64K", sender={"rate": 50 * K}),
    "send-cap": Cause("send-cap", "upstream", send_cap="32K", rtt_ms=300),
    "recv-cap": Cause("peer-window", "recv-cap", recv_cap="64K", rtt_ms=200),
    # The kernel lets a large write overfill the buffer many times.
    "small-sndbuf": Cause("sndbuf", "upstream", sndbuf=16 * K, sender={"write_size": 4 * K}),
    "small-rcvbuf": Cause("peer-window", "rcvbuf", rcvbuf=16 * K),
    "stuck-reader": Cause("zero-window", "reader", reader={"paused": True}),
    "loss": Cause("loss", "upstream", path={"mbit": 10, "loss_percent": 4}),
    "slow-link": Cause("path", "upstream", path={"mbit": 4, "queue_ms": 5000}),
    "slow-link-small-send-cap": Cause("path", "upstream", send_cap="64K",
                                      path={"mbit": 2, "queue_ms": 5000}),
    "slow-link-small-recv-cap": Cause("peer-window", "upstream", recv_cap="64K",
                                      path={"mbit": 2, "queue_ms": 5000}, bbr_tx_limit="path"),
    "black-hole": Cause("stalled", "idle", path={"mbit": 4}, black_hole=True),
}


def start_flow(lab, client, server, cause, algorithm):
    small_rcvbuf = option(socket.SOL_SOCKET, socket.SO_RCVBUF, cause.rcvbuf)
    listener = server.listen(prepare=small_rcvbuf if cause.rcvbuf else None)
    connection = lab.connect(client, server, listener=listener, prepare=congestion(algorithm))
    if cause.sndbuf:
        connection.client.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, cause.sndbuf)
    lab.sender(connection.client, **cause.sender)
    reader = lab.reader(connection.server, **cause.reader)
    if cause.black_hole:
        reader.wait(50 * K)
        server.ip(f"address flush dev {server.device}")
    return connection


@pytest.mark.parametrize("algorithm", [pytest.param("cubic", marks=pytest.mark.kernel), "bbr"])
@pytest.mark.parametrize("cause", CAUSES.values(), ids=CAUSES.keys())
def test_the_verdicts_name_the_cause(lab, target, cause, algorithm):
    client, server = (host.within(target) for host in lab.delayed(cause.rtt_ms, **cause.path))
    agent = lab.agent("run", target, "--interval", "300ms",
                      "--send-cap", cause.send_cap, "--recv-cap", cause.recv_cap)
    connection = start_flow(lab, client, server, cause, algorithm)

    def verdicts():
        sending, receiving = (agent.select(type="flow", flow_id=flow_id(end))
                              for end in (connection.client, connection.server))
        return [(tx["tx_limit"], rx["rx_limit"]) for tx, rx in zip(sending, receiving)]

    tx_limit = algorithm == "bbr" and cause.bbr_tx_limit or cause.tx_limit
    settled = [(tx_limit, cause.rx_limit)] * SETTLED_SAMPLES
    wait_until(lambda: verdicts()[-SETTLED_SAMPLES:] == settled, verdicts, step=0.1)
    blamed = {word for pair in verdicts() for word in pair} & {"send-cap", "recv-cap"}
    assert blamed <= {cause.tx_limit, cause.rx_limit}, verdicts()


@pytest.mark.parametrize("algorithm", ["cubic", "bbr"])
def test_a_slow_reader_is_blamed_and_not_the_cap_above_it(lab, target, algorithm):
    client, server = (host.within(target) for host in lab.delayed(rtt_ms=100))
    agent = lab.agent("run", target, "--interval", "300ms", "--recv-cap", "128K")
    cause = Cause("peer-window", "reader", reader={"rate": 200 * K})
    connection = start_flow(lab, client, server, cause, algorithm)
    agent.flow(connection.server, rx_limit="reader")

    for records in agent.rounds(SETTLED_SAMPLES):
        flows = {record.get("role"): record for record in records}
        assert flows["server"]["rx_limit"] == "reader"
        assert flows["client"]["tx_limit"] in ("peer-window", "zero-window")
