"""Services that restart, and cgroups and namespaces that go away."""
import contextlib
import signal
import subprocess
import sys

import pytest

from rig import Cgroup, K, reset, run, tcp_info, transfer, wait_until
from rig.config import Config
from rig.tuning import attached, knobs

OLD_LISTENER = "import socket, time; s = socket.create_server(('', 80)); print(flush=True); " \
               "time.sleep(100)"


@contextlib.contextmanager
def frozen(agent):
    agent.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        agent.process.send_signal(signal.SIGCONT)


def made_again(cgroup):
    cgroup.remove()
    cgroup.path.mkdir()
    return Cgroup(cgroup.path)


@pytest.mark.kernel
@pytest.mark.parametrize("restarted", ["target", "target/web.service"])
def test_the_first_connection_after_a_restart_is_tuned(lab, target, tmp_path, restarted):
    ours, peer = lab.veth(mtu=9000)
    service = lab.cgroup(restarted)
    matcher = "cgroup = web" if restarted != "target" else ""
    config = Config(tmp_path, f"[rule web]\n{matcher}\nmss = 8192\nsend_cap = 64K\n")
    agent = lab.agent("run", target, "-c", config)
    for _ in range(2):
        # With the agent frozen, only BPF can have done it.
        with frozen(agent):
            service = made_again(service)
            outgoing = lab.connect(ours.within(service), peer)
            incoming = lab.connect(peer, ours.within(service))
            ends = {outgoing.client: outgoing.server, incoming.server: incoming.client}
            for end, far_end in ends.items():
                transfer(end, far_end, 100 * K)
                assert tcp_info(end).snd_mss == 8192 and knobs(end)["lowat"]
        for end in ends:
            agent.flow(end, rule="web", cgroup=service.name, send_cap_status="held")
    assert agent.status()["reattaches"] == 0


def test_a_namesake_of_the_target_is_left_alone(lab, target):
    ours, peer = lab.veth(mtu=9000)
    lab.agent("run", target, "--mss", "8192")
    for name in "target2", "targe", "other/target":
        assert tcp_info(lab.connect(ours.within(lab.cgroup(name)), peer).client).snd_mss == 8948


def test_a_target_below_the_root_is_attached_again_and_the_gap_reported(lab):
    ours, peer = lab.veth(mtu=9000)
    agent = lab.agent("run", lab.parent, "--mss", "8192")
    assert len(attached(lab.parent)) == 1
    lab.parent.remove()
    agent.wait_for(type="status", attached=False)
    wait_until(lambda: "warning" in agent.stderr, "a warning that the target has gone")
    with frozen(agent):
        lab.parent.path.mkdir()
        listener = ours.within(lab.parent).listen()
    agent.wait_for(type="status", attached=True, reattaches=1)
    assert tcp_info(lab.connect(ours.within(lab.parent), peer).client).snd_mss == 8192
    wait_until(lambda: tcp_info(lab.connect(peer, ours, listener=listener).server).snd_mss == 8192,
               "the listener from the gap to be adopted")


def test_the_agent_does_not_look_healthy_when_the_targets_parent_goes(lab):
    ours, peer = lab.veth(mtu=9000)
    parent, service = lab.cgroup("a.slice"), lab.cgroup("a.slice/web.service")
    agent = lab.agent("run", service, "--mss", "8192")
    # An open socket keeps the old cgroup, and the link to it, alive.
    lab.connect(ours.within(service), peer)
    parent.remove()
    agent.wait_for(type="status", attached=False)
    service = lab.cgroup("a.slice/web.service")
    agent.wait_for(type="status", attached=True, reattaches=1)
    assert tcp_info(lab.connect(ours.within(service), peer).client).snd_mss == 8192


def test_no_dead_namespace_or_cgroup_is_kept_alive(lab, target):
    agent = lab.agent("run", target)
    ours, peer = lab.veth()
    service = target.child("web.service")
    connection = lab.connect(peer, ours.within(service))
    agent.flow(connection.server)
    for sock in connection.server, connection.client, connection.listener:
        reset(sock)
    service.remove()
    run("ip", "netns", "delete", ours.netns.name)
    # A veth pair goes with the namespace of either end.
    wait_until(lambda: peer.device not in peer.run("ip", "link").stdout, "the namespace to go",
               step=0.1)
    wait_until(lambda: "nr_dying_descendants 0" in (target.path / "cgroup.stat").read_text(),
               "the cgroup to go")
    assert agent.status()["flows"] == 0


@pytest.mark.parametrize("moved", ["before the start", "while it runs"])
def test_a_process_moved_in_with_its_sockets_draws_a_warning(lab, target, outside, moved):
    process = lab.host().within(outside).spawn(sys.executable, "-c", OLD_LISTENER,
                                               stdout=subprocess.PIPE)
    process.stdout.readline()
    if moved == "before the start":
        target.add(process.pid)
    agent = lab.agent("run", target)
    target.add(process.pid)
    warning = wait_until(lambda: [line for line in agent.stderr.splitlines()
                                  if "warning" in line and str(process.pid) in line],
                         lambda: agent.stderr, timeout=60)[0]
    assert "python" in warning and "restart" in warning.lower()
