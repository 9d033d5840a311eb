"""--dry-run changes nothing, and foretells which flows the caps would slow."""
import pytest

from rig import K, flow_id, tcp_info
from rig.tuning import knobs, peak_flight, settles_at, wait_for_flight_above

CAP = 96 * K
POLICY = ["--mss", "8192", "--send-cap", CAP, "--recv-cap", CAP]


@pytest.mark.kernel
def test_no_socket_changes(lab, target):
    peer, ours = lab.delayed(rtt_ms=100, mtu=9000)
    for host in peer, ours:
        host.sysctl("net.ipv4.tcp_wmem", f"4096 16384 {512 * K}")
    older = lab.connect(peer, ours.within(target))
    agent = lab.agent("run", target, *POLICY, "--dry-run")
    newer = lab.connect(peer, ours, listener=older.listener)
    outgoing = lab.connect(ours.within(target), peer)
    for source, sink in [(older.server, older.client), (outgoing.client, outgoing.server),
                         (newer.client, newer.server)]:
        sender, _ = lab.sender(source), lab.reader(sink)
        wait_for_flight_above(source, 2 * CAP)
        sender.stop()
    for end in older.server, newer.server, outgoing.client:
        agent.flow(end, rule="default", mss_status="dry-run", send_cap_status="dry-run",
                   recv_cap_status="dry-run")
        assert tcp_info(end).snd_mss == 8948
        assert knobs(end) == {"lowat": 0, "locks": 0}


def test_would_limit_marks_the_flows_that_the_real_run_slows(lab, target):
    sources, expected = {}, {}
    for verdict, sends, receives, rate in [("send", True, False, None), ("recv", False, True, None),
                                           ("both", True, True, None), (None, True, True, 200 * K)]:
        ours, peer = lab.delayed(rtt_ms=60, mbit=50, mtu=4000)
        connection = lab.connect(ours.within(target), peer)
        identity = flow_id(connection.client)
        expected[identity], sources[identity] = verdict, []
        for active, source, sink in [(sends, connection.client, connection.server),
                                     (receives, connection.server, connection.client)]:
            if active:
                lab.sender(source, rate=rate), lab.reader(sink)
                sources[identity].append(source)
    rehearsal = lab.agent("run", target, *POLICY, "--dry-run", interval="300ms")
    for identity, verdict in expected.items():
        rehearsal.flow(identity, would_limit=verdict)
    for identity, verdict in expected.items():
        allowed = {"both": {"send", "recv", "both"}}.get(verdict, {verdict}) | {None}
        assert {flow["would_limit"] for flow in rehearsal.select(flow_id=identity)} <= allowed
    assert rehearsal.stop() == 0
    lab.agent("run", target, *POLICY)
    for identity, verdict in expected.items():
        for source in sources[identity]:
            if verdict:
                settles_at(source, CAP)
            else:
                assert peak_flight(source, 100 * K) < 0.8 * CAP


def test_a_dry_run_may_go_beside_the_real_one(lab, target):
    ours, peer = lab.veth(mtu=9000)
    lab.agent("run", target, "--mss", "8192")
    assert lab.agent("run", target, "--mss", "off", "--dry-run").stop() == 0
    assert tcp_info(lab.connect(ours.within(target), peer).client).snd_mss == 8192
