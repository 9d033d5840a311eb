"""--keep, kill -9, takeover, and agents that would get in each other's way."""
import signal

import pytest

from rig import K, M, meminfo, sockfit, tcp_info, transfer, wait_until
from rig.churn import Churn
from rig.tuning import attached, knobs, settles_at, wait_for_flight_above

POLICY = ["--mss", "8192", "--send-cap", "128K", "--recv-cap", "48K"]


@pytest.mark.kernel
def test_with_keep_no_connection_goes_untuned_across_crashes(lab, target, tmp_path):
    host = lab.host()
    agent = lab.agent("run", target, *POLICY, "--keep")
    churn = Churn(host.within(target), host.listen(), tmp_path)
    for how in signal.SIGKILL, signal.SIGTERM:
        churn.goes_on()
        agent.stop(how)
        churn.goes_on()
        agent = lab.agent("run", target, *POLICY, "--keep")
        assert len(attached(lab.parent)) == 1
    churn.goes_on()
    untuned = [visit for visit in churn.visits()
               if visit.mss != 8192 or visit.window_clamp > 48 * K or not visit.lowat]
    assert untuned == []
    agent.stop()
    assert sockfit("release", target).returncode == 0
    assert attached(lab.parent) == []
    assert all(visit.mss > 8192 and not visit.lowat for visit in churn.goes_on())


def test_with_no_agent_a_new_flow_is_held_to_its_rate_cap(lab, target):
    ours, peer = lab.delayed(rtt_ms=40)
    lab.agent("run", target, "--send-cap", "128K", "--keep").stop(signal.SIGKILL)
    connection = lab.connect(ours.within(target), peer)
    lab.sender(connection.client), lab.reader(connection.server)
    settles_at(connection.client, 128 * K)
    lab.agent("run", target, "--send-cap", "64K", "--keep")
    settles_at(connection.client, 64 * K)


def test_a_lift_catches_up_when_an_agent_returns(lab, target):
    ours, peer = lab.delayed(rtt_ms=40, mbit=400)
    ours.sysctl("net.ipv4.tcp_wmem", f"4096 16384 {128 * K}")
    lab.agent("run", target, "--send-cap", "1M", "--keep").stop(signal.SIGKILL)
    connection = lab.connect(ours.within(target), peer)
    lab.sender(connection.client), lab.reader(connection.server).wait(1 * M)
    assert meminfo(connection.client).sndbuf <= 128 * K
    lab.agent("run", target, "--send-cap", "1M", "--keep")
    wait_for_flight_above(connection.client, 700 * K)


@pytest.mark.kernel
def test_a_memory_lock_catches_up_when_an_agent_returns(lab, target):
    ours, peer = lab.veth()
    ours.sysctl("net.ipv4.tcp_rmem", f"4096 {4 * M} {8 * M}")
    lab.agent("run", target, "--recv-cap", "512K", "--keep").stop(signal.SIGKILL)
    connection = lab.connect(ours.within(target), peer)
    agent = lab.agent("run", target, "--recv-cap", "512K", "--keep")
    transfer(connection.server, connection.client, 4 * M)
    wait_until(lambda: meminfo(connection.client).rcvbuf <= 1 * M, "the lock")
    agent.flow(connection.client, recv_cap_status="held")


@pytest.mark.parametrize("cleaner", [pytest.param(["release"], marks=pytest.mark.kernel),
                                     ["run", "--mss", "off", "--once"]])
def test_what_a_crash_left_is_found_and_undone(lab, target, cleaner):
    peer, ours = lab.veth(mtu=9000)
    ours.sysctl("net.ipv4.tcp_rmem", f"4096 {1 * M} {8 * M}")
    agent = lab.agent("run", target, *POLICY)
    connection = lab.connect(peer, ours.within(target))
    transfer(connection.client, connection.server, 1 * M)
    wait_until(lambda: all(knobs(connection.server).values()), "a lock and a low-water mark")
    agent.stop(signal.SIGKILL)
    wait_until(lambda: not attached(lab.parent), "the programs to go with the process")
    assert tcp_info(lab.connect(peer, ours, listener=connection.listener).server).snd_mss == 8192
    assert target.name in sockfit("status").stdout
    assert "undoes what a crash left" in sockfit("check", target, check=True).stdout
    sockfit(cleaner[0], target, *cleaner[1:], check=True)
    assert knobs(connection.server) == {"lowat": 0, "locks": 0}
    assert tcp_info(lab.connect(peer, ours, listener=connection.listener).server).snd_mss == 8948
    assert target.name not in sockfit("status").stdout


def test_release_works_after_the_target_has_gone(lab, target):
    lab.agent("run", target, "--mss", "8192", "--keep").stop()
    target.remove()
    assert sockfit("release", target).returncode == 0
    assert attached(lab.parent) == []


@pytest.mark.parametrize("holder", ["running", "kept"])
def test_a_second_tuning_agent_is_refused_by_name(lab, holder):
    outer, middle, inner = (lab.cgroup(path) for path in ("a", "a/b", "a/b/c"))
    first = lab.agent("run", middle, "--mss", "8192", "--keep")
    rivals = [outer, inner, middle]
    if holder == "kept":
        first.stop()
        rivals.remove(middle)
    for rival in rivals:
        result = sockfit("run", rival, "--once")
        assert (result.returncode, result.stdout) == (1, "")
        assert middle.name in result.stderr.splitlines()[-1]
        assert holder == "kept" or str(first.pid) in result.stderr
        checked = sockfit("check", rival)
        assert checked.returncode == (0 if rival is middle else 1)
        refusal = result.stderr.splitlines()[-1].split("error: ")[1]
        assert ("is refused" if rival is middle else refusal) in checked.stdout
    if holder == "kept":
        assert "`run` takes over" in sockfit("check", middle, check=True).stdout
    assert sockfit("run", lab.cgroup("a/b2"), "--once").returncode == 0
    assert len(attached(outer)) == 1 and attached(middle) == attached(lab.parent) == []


def test_of_several_that_start_at_once_one_tunes(lab, target):
    rivals = [lab.agent("run", cgroup, wait=False)
              for cgroup in (target, target, target.child("a"), target.child("a/b"))]
    wait_until(lambda: all(rival.lines or rival.process.poll() for rival in rivals), "all to start")
    assert sorted(bool(rival.lines) for rival in rivals) == [False, False, False, True]


def test_watchers_run_beside_a_tuning_agent_and_leave_it_alone(lab, target):
    ours, peer = lab.veth(mtu=9000)
    early = lab.agent("watch", target)
    tuner = lab.agent("run", target, *POLICY)
    late = lab.agent("watch", target)
    connection = lab.connect(ours.within(target), peer)
    client = connection.client
    transfer(client, connection.server, 100 * K)
    for watcher in early, late:
        watcher.flow(client, mss_bytes=8192, rule="default", send_cap_bytes=128 * K)
        assert watcher.stop() == 0
    assert knobs(client)["lowat"]
    tuner.flow(client, send_cap_status="held")
    assert tcp_info(lab.connect(ours.within(target), peer).client).snd_mss == 8192


def test_status_names_the_target_the_process_and_the_policy(lab, target):
    assert target.name not in sockfit("status", check=True).stdout
    agent = lab.agent("run", target, "--send-cap", "1536K")
    listing = sockfit("status", check=True).stdout
    ours = listing[listing.index(target.name):]
    assert str(agent.pid) in ours and "1.5M" in ours
    assert agent.stop() == 0
    assert target.name not in sockfit("status", check=True).stdout


def test_a_successor_applies_its_own_policy_and_without_keep_ends_it(lab, target):
    peer, ours = lab.veth(mtu=20000)
    lab.agent("run", target, *POLICY, "--keep").stop(signal.SIGKILL)
    connection = lab.connect(peer, ours.within(target))
    transfer(connection.server, connection.client, 500 * K)
    assert knobs(connection.server)["lowat"]

    def handed_out():
        return tcp_info(lab.connect(peer, ours, listener=connection.listener).server).snd_mss

    successor = lab.agent("run", target, "--mss", "16384")
    assert handed_out() == 16384
    assert knobs(connection.server) == {"lowat": 0, "locks": 0}
    assert successor.stop() == 0
    assert attached(lab.parent) == [] and handed_out() == 19948


def test_a_kept_policy_tunes_a_service_that_restarts_with_no_agent(lab, target):
    ours, peer = lab.veth(mtu=9000)
    lab.agent("run", target, "--mss", "8192", "--keep").stop()
    target.remove()
    assert tcp_info(lab.connect(ours.within(lab.cgroup("target")), peer).client).snd_mss == 8192


def test_a_run_on_an_enclosing_cgroup_undoes_a_crash_below_it(lab, target):
    peer, ours = lab.veth(mtu=9000)
    service = target.child("web.service")
    crashed = lab.agent("run", service, "--mss", "8192")
    listener = ours.within(service).listen()
    crashed.stop(signal.SIGKILL)
    lab.agent("run", target, "--send-cap", "1M")
    assert tcp_info(lab.connect(peer, ours, listener=listener).server).snd_mss == 8948


def test_a_start_that_fails_leaves_a_kept_policy_in_force(lab, target, tmp_path):
    ours, peer = lab.veth(mtu=9000)
    lab.agent("run", target, "--mss", "8192", "--keep").stop()
    for mistake in ["-c", tmp_path / "missing"], ["--output-file", tmp_path / "no" / "such"]:
        assert sockfit("run", target, "--keep", *mistake).returncode != 0
        assert tcp_info(lab.connect(ours.within(target), peer).client).snd_mss == 8192
