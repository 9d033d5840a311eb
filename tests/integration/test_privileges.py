"""What a running agent may still do, and who may steer it."""
import os
import re
import stat
from pathlib import Path

import pytest

from rig import SOCKFIT, K, run, sockfit, tcp_info, transfer
from rig.config import Config
from rig.tuning import attached, knobs, state_directory

CAP_DAC_READ_SEARCH = 1 << 2
CAP_NET_ADMIN, CAP_SYS_PTRACE, CAP_SYS_ADMIN = 1 << 12, 1 << 19, 1 << 21
ALWAYS = CAP_NET_ADMIN | CAP_SYS_PTRACE | CAP_SYS_ADMIN


def threads(agent):
    for path in Path(f"/proc/{agent.pid}/task").glob("*/status"):
        yield dict(re.findall(r"(\w+):\s*(.*)", path.read_text()))


def as_nobody(*words):
    """Through a descriptor, because the directories above the program may be closed."""
    with open(SOCKFIT, "rb") as program:
        return run("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups",
                   f"/proc/self/fd/{program.fileno()}", *words, pass_fds=[program.fileno()],
                   check=False, cwd="/")


@pytest.mark.parametrize("verb, reads_a_file", [("watch", False), ("run", False), ("run", True)])
def test_every_thread_keeps_only_what_is_documented(lab, target, tmp_path, verb, reads_a_file):
    policy = ["-c", Config(tmp_path, "[rule a]\nmss = auto\n")] if reads_a_file else []
    agent = lab.agent(verb, target, *policy)
    allowed = ALWAYS | (CAP_DAC_READ_SEARCH if reads_a_file else 0)
    statuses = list(threads(agent))
    assert len(statuses) > 1
    for status in statuses:
        for kind in "CapPrm", "CapEff", "CapBnd":
            assert int(status[kind], 16) & ~allowed == 0, kind
        assert (int(status["CapInh"], 16), status["NoNewPrivs"]) == (0, "1")


@pytest.mark.kernel
def test_those_capabilities_are_enough_for_a_whole_life(lab, target, tmp_path):
    ours, peer = lab.veth(mtu=20000)
    config = Config(tmp_path, "[rule a]\nmss = 8192\n")
    few = ["setpriv", "--bounding-set=-all,+net_admin,+sys_ptrace,+sys_admin"]
    agent = lab.agent("run", target, "-c", config, prefix=few)
    config.write("[rule a]\nmss = 16384\nsend_cap = 64K\nrecv_cap = 32K\n")
    sockfit("reload", target, check=True)
    connection = lab.connect(ours.within(target), peer)
    transfer(connection.server, connection.client, 500 * K)
    assert tcp_info(connection.client).snd_mss == 16384
    agent.flow(connection.client, send_cap_status="held", recv_cap_status="held")
    assert agent.stop() == 0, agent.stderr
    assert knobs(connection.client) == {"lowat": 0, "locks": 0}


def test_state_control_and_pins_are_roots_alone_and_go_with_the_agent(lab, target):
    agent = lab.agent("run", target, "--keep")
    directory = state_directory(target)
    state = (directory / "state").read_text()
    assert state.startswith("sockfit-state 1\n")
    pins = Path(re.search(r"^pins (.*)", state, re.MULTILINE)[1])
    assert run("stat", "--file-system", "--format=%T", pins).stdout.strip() == "bpf_fs"
    paths = [directory, *directory.iterdir(), pins, *pins.iterdir()]
    assert any(path.is_socket() for path in paths)
    for path in paths:
        assert path.stat().st_uid == 0 and stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path
    for words in ["status"], ["reload", target], ["release", target], ["run", target]:
        result = as_nobody(*words)
        assert result.returncode == 1 and "root" in result.stderr, words
    assert as_nobody("explain", target, "10.0.0.1:80").returncode == 0
    assert agent.status()["attached"] and len(attached(lab.parent)) == 1
    sockfit("release", target, check=True)
    assert agent.wait() == 0
    assert not directory.exists() and not pins.exists()


@pytest.mark.parametrize("host_has_bpffs", [False, True])
def test_a_private_bpffs_is_mounted_only_where_the_host_has_none(lab, target, host_has_bpffs):
    """In a mount namespace with a /run/sockfit of its own, so that no other agent interferes."""
    os.makedirs("/run/sockfit", 0o700, exist_ok=True)
    script = f"""
        mount -t tmpfs -o mode=0700 none /run/sockfit
        mount -t {"bpf" if host_has_bpffs else "tmpfs"} none /sys/fs/bpf
        {SOCKFIT} run {target} --keep --once -o none
        find /run/sockfit -name "link*" -exec stat -f -c %T {{}} + | grep -c bpf_fs || :
        bpftool cgroup show {lab.parent} | grep -c sock_ops
        {SOCKFIT} release {target}
        find /run/sockfit /sys/fs/bpf -path '*/sockfit/*' ! -name lock | wc -l"""
    mounted, copies, left = map(int, run("unshare", "--mount", "sh", "-ec", script).stdout.split())
    assert (mounted, copies, left) == (0 if host_has_bpffs else 1, 1, 0)
    assert attached(lab.parent) == []
