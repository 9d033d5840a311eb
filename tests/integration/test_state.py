"""State, pins and control messages: version 1 stays readable, and others are refused."""
import fcntl
import json
import re
import shutil
import signal
import socket
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from rig import K, run, sockfit, tcp_info, transfer
from rig.config import Config
from rig.system import TIMEOUT
from rig.tuning import attached, knobs, state_directory

# As the first release wrote it. Later releases must go on reading this, so never edit it.
STATE_V1 = """\
sockfit-state 1
target {target}
pid 4242
pins {pins}
config /etc/sockfit/my rules.conf
policy
target = system.slice

[rule downloads]
local_port = 80, 8000-8099
role = server
send_cap = 1M

[rule the rest]
mss = 8192
recv_cap = 256K"""


def pins_of(target):
    return Path(re.search(r"^pins (.*)", (state_directory(target) / "state").read_text(), re.M)[1])


def status_of(target):
    blocks = [block.splitlines() for block in sockfit("status", check=True).stdout.split("\n\n")]
    return next((block[1:] for block in blocks if block[0] == target.name), None)


def keep(lab, target):
    assert lab.agent("run", target, "--mss", "8192", "--send-cap", "64K", "--keep").stop() == 0


@pytest.mark.parametrize("addition", ["", "a-later-key and its value\n"])
def test_state_of_version_1_is_read_whole(lab, target, addition):
    peer, ours = lab.veth(mtu=9000)
    keep(lab, target)
    listener, pins = ours.within(target).listen(), pins_of(target)
    text = STATE_V1.format(target=target.name, pins=pins).replace("pid ", addition + "pid ")
    (state_directory(target) / "state").write_text(text)
    state, *rest = status_of(target)
    assert "kept with no agent" in state
    assert rest == ["  config: /etc/sockfit/my rules.conf",
                    "  rule downloads: mss off, send_cap 1M, recv_cap off",
                    "  rule the rest: mss 8192, send_cap off, recv_cap 256K"]
    with pretended_agent(target):
        assert "pid 4242" in status_of(target)[0]
    server = lab.connect(peer, ours, listener=listener).server
    watcher = lab.agent("watch", target)
    watcher.flow(server, rule="the rest", recv_cap_bytes=256 * K)
    watcher.stop()
    sockfit("release", target, check=True)
    assert attached(lab.parent) == [] and not pins.exists()
    assert tcp_info(lab.connect(peer, ours, listener=listener).server).snd_mss == 8948


def test_pins_of_version_1_keep_their_names_and_layout(lab, target):
    keep(lab, target)
    pins = pins_of(target)
    assert sorted(path.name for path in pins.iterdir()) == ["link_v1", "tunings_v1"]
    shown = json.loads(run("bpftool", "-j", "map", "show", "pinned", pins / "tunings_v1").stdout)
    assert (shown["type"], shown["bytes_value"]) == ("sk_storage", 96)
    types = json.loads(run("bpftool", "-j", "btf", "dump", "id", shown["btf_id"]).stdout)
    members = next(kind["members"] for kind in types["types"] if kind["name"] == "tuning")
    offsets = {member["name"]: member["bits_offset"] // 8 for member in members}
    needed_for_undo = {"generation": 0, "role": 4, "mss_set": 16, "clamp_set": 20, "app_clamp": 24,
                       "lowat_set": 28, "app_lowat": 32, "window_set": 36, "app_rcvbuf": 40,
                       "pace_set": 72, "app_pace": 76}
    assert needed_for_undo.items() <= offsets.items()


@pytest.mark.parametrize("newer", ["state", "pins"])
def test_what_a_later_release_left_is_refused_and_left_alone(lab, target, newer):
    keep(lab, target)
    state, pins = state_directory(target) / "state", pins_of(target)
    if newer == "state":
        lab.cleanup.callback(state.write_text, state.read_text())
        state.write_text(state.read_text().replace("sockfit-state 1", "sockfit-state 2"))
    else:
        (pins / "link_v1").rename(pins / "link_v2")
        lab.cleanup.callback((pins / "link_v2").rename, pins / "link_v1")
    before = state.read_text(), sorted(pins.iterdir())
    for words in (["run", target, "--once"], ["run", target.child("a"), "--once"],
                  ["release", target], ["check", target]):
        result = sockfit(*words)
        message = result.stdout + result.stderr
        assert result.returncode == 1 and f"newer sockfit, whose {newer}" in message
        assert f"that version's `sockfit release {target.name}`" in message
    assert "newer sockfit" in status_of(target)[0]
    assert (state.read_text(), sorted(pins.iterdir())) == before
    assert len(attached(lab.parent)) == 1


def test_a_run_inherits_the_pins_of_a_state_that_was_deleted(lab, target):
    ours, peer = lab.veth()
    keep(lab, target)
    connection = lab.connect(ours.within(target), peer, prepare=lambda sock: sock.setsockopt(
        socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, 900 * K))
    transfer(connection.client, connection.server, 100 * K)
    assert knobs(connection.client)["lowat"] == 32 * K
    shutil.rmtree(state_directory(target))
    sockfit("run", target, "--mss", "off", "--once", check=True)
    assert attached(lab.parent) == [] and knobs(connection.client)["lowat"] == 900 * K


def control_socket():
    sock = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    sock.settimeout(TIMEOUT)
    return sock


def pretended_agent(target):
    """Until this file is closed, the target's record reads as running."""
    lock = open(state_directory(target) / "lock", "w")
    fcntl.fcntl(lock, fcntl.F_OFD_SETLK, struct.pack("hhqqi4x", fcntl.F_WRLCK, 0, 0, 0, 0))
    return lock


def test_the_agent_obeys_version_1_and_refuses_other_requests(lab, target, tmp_path):
    agent = lab.agent("run", target, "-c", Config(tmp_path, "[rule a]\nmss = 8192\n"))

    def ask(request):
        with control_socket() as sock:
            sock.connect(str(state_directory(target) / "control"))
            sock.send(request.encode())
            return sock.recv(4096).decode()

    assert ask("sockfit-control 1 reload") == "sockfit-control 1 0 "
    for request in "sockfit-control 2 release", "sockfit-control 1 pause":
        reply = ask(request)
        assert reply.startswith("sockfit-control 1 71 ") and "restart" in reply
    assert agent.status()["attached"]
    assert ask("sockfit-control 1 release") == "sockfit-control 1 0 "
    assert agent.wait() == 0


@pytest.mark.parametrize("verb", ["reload", "release"])
def test_an_agent_of_a_later_release_is_named_as_such(lab, target, verb):
    keep(lab, target)
    address = state_directory(target) / "control"
    address.unlink()
    with pretended_agent(target), control_socket() as listener, ThreadPoolExecutor() as pool:
        listener.bind(str(address))
        listener.listen()
        command = pool.submit(sockfit, verb, target)
        with listener.accept()[0] as peer:
            assert peer.recv(4096).decode() == f"sockfit-control 1 {verb}"
            peer.send(b"sockfit-control 2 0 ")
        result = command.result()
    assert result.returncode == 1 and "another version" in result.stderr
    assert "restart the agent" in result.stderr and len(attached(lab.parent)) == 1


def test_status_says_when_the_cgroup_has_gone(lab, target):
    lab.agent("run", target)
    assert "does not exist" not in str(status_of(target))
    target.remove()
    assert "  cgroup: does not exist now" in status_of(target)


def test_release_all_ends_what_has_no_agent_and_spares_the_rest(lab):
    """With a /run/sockfit of its own, so that it reaches no other test's targets."""
    ours, peer = lab.veth(mtu=9000)
    script = "mkdir -p /run/sockfit; mount -t tmpfs none /run/sockfit; echo; exec sleep 100"
    room = ours.spawn("unshare", "--mount", "sh", "-ec", script, stdout=subprocess.PIPE)
    room.stdout.readline()
    inside = ["nsenter", f"--mount=/proc/{room.pid}/ns/mnt"]
    lab.cleanup.callback(sockfit, "release", "--all", prefix=inside)
    listeners = {}
    for fate in "kept", "crashed", "running":
        cgroup = lab.cgroup(fate)
        listeners[fate] = ours.within(cgroup).listen()
        agent = lab.agent("run", cgroup, "--mss", "8192", *["--keep"] * (fate == "kept"),
                          prefix=inside)
        if fate != "running":
            agent.stop(signal.SIGKILL)
    sockfit("release", "--all", prefix=inside, check=True)
    assert {fate: tcp_info(lab.connect(peer, ours, listener=listener).server).snd_mss
            for fate, listener in listeners.items()} == {"kept": 8948, "crashed": 8948,
                                                         "running": 8192}
    assert len(attached(lab.parent)) == 1
