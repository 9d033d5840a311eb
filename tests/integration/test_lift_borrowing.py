"""Lifting borrows the application's descriptor, and the application must not notice."""
import fcntl
import subprocess
import sys

import pytest
from longpath import CAP, LongPath, cubic

from rig import K, M, flow_id, wait_until

# Writes to descriptor argv[1] until its buffer grows past argv[2], then does argv[3].
WRITER = """
import os, socket, sys
sock = socket.socket(fileno=int(sys.argv[1]))
sock.setblocking(True)
while sock.getsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF) <= int(sys.argv[2]):
    sock.sendall(bytes(8192))
if sys.argv[3] == "close":
    sock.close()
    bystander = socket.socket()  # takes the same number
    before = bystander.getsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF)
    sys.stdin.read()
    sys.exit(bystander.getsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF) != before)
if sys.argv[3] == "fork" and not os.fork():
    sock, inherited = sock.dup(), sock
    inherited.close()
    while True:
        sock.sendall(bytes(8192))
"""


def handed_over(lab, path, target, deed):
    """A flow whose socket only a WRITER holds. Returns that process, the flow id and the reader."""
    connection = lab.connect(path.near.within(target), path.far, prepare=cubic)
    ours, identity = connection.client, flow_id(connection.client)
    writer = path.near.within(target).spawn(
        sys.executable, "-c", WRITER, ours.fileno(), path.ceiling, deed,
        pass_fds=[ours.fileno()], stdin=subprocess.PIPE)
    ours.close()
    return writer, identity, lab.reader(connection.server)


def test_flags_stay_and_a_close_takes_effect_at_once(lab, target):
    path = LongPath(lab, "send")
    agent = lab.agent("run", target, "--send-cap", CAP)
    flow = path.flow(target)
    flags = [fcntl.fcntl(flow.ours, command) for command in (fcntl.F_GETFL, fcntl.F_GETFD)]
    flow.reach(0.9 * CAP)
    assert flags == [fcntl.fcntl(flow.ours, command) for command in (fcntl.F_GETFL, fcntl.F_GETFD)]

    # A descriptor that the agent still had would keep the connection open.
    identity = flow_id(flow.ours)
    flow.sender.stop()
    flow.ours.close()
    wait_until(lambda: flow.reader.error, "the end of the stream")
    assert isinstance(flow.reader.error, EOFError)
    assert flow.reader.count == flow.sender.count
    flow.theirs.close()
    assert agent.wait_for(type="close", flow_id=identity)["close_reason"] == "fin"


@pytest.mark.parametrize("deed", ["exit", "close"])
def test_a_holder_that_lets_go_while_lifted_costs_one_error_at_most(lab, target, deed):
    path = LongPath(lab, "send")
    agent = lab.agent("run", target, "--send-cap", "4M")
    writer, _, reader = handed_over(lab, path, target, deed)
    wait_until(lambda: isinstance(reader.error, EOFError), "the end of the stream")
    path.flow(target).reach(CAP)
    writer.stdin.close()
    assert writer.wait() == 0
    assert agent.status()["apply_errors"] <= 1
    assert agent.stop() == 0


@pytest.mark.kernel
def test_a_lift_goes_on_in_the_child_of_a_holder_that_exited(lab, target):
    path = LongPath(lab, "send")
    agent = lab.agent("run", target, "--send-cap", M)
    writer, identity, _ = handed_over(lab, path, target, "fork")
    assert writer.wait() == 0
    agent.flow(identity, lambda record: record["unacked_segs"] * record["mss_bytes"] > 0.9 * M)
    assert agent.status()["apply_errors"] <= 1
    assert agent.stop() == 0


def test_a_holder_that_we_may_not_inspect_costs_one_error(lab, target):
    path = LongPath(lab, "send")
    agent = lab.agent("run", target, "--send-cap", CAP,
                      prefix=["setpriv", "--bounding-set", "-sys_ptrace"])
    flow = path.flow(target)
    agent.wait_for(type="status", apply_errors=1)
    flow.peak_over(1500 * K)
    assert flow.is_untouched()
    agent.flow(flow.ours, send_cap_status="kernel-limit")
    assert agent.status()["apply_errors"] == 1
    assert agent.stop() == 0
