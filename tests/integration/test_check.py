"""`sockfit check`: its findings, from the target's own namespaces, and its exit status."""
from pathlib import Path

import pytest

from rig import M, sockfit, tcp_info
from rig.config import Config


def findings(*words, level, code=0, **options):
    result = sockfit("check", *words, **options)
    assert result.returncode == code, result.stdout + result.stderr
    return "\n".join(line for line in result.stdout.splitlines() if line.startswith(level))


def occupied(lab, target, mtu=1500):
    """A host with one link and a process of the target."""
    host, _ = lab.veth(mtu=mtu)
    host.within(target).spawn("sleep", "100")
    return host


@pytest.mark.kernel
def test_a_working_setup_passes_and_says_what_caps_cost(lab, target):
    occupied(lab, target)
    result = sockfit("check", target, "--send-cap", "1M", "--recv-cap", "256K")
    assert result.returncode == 0, result.stdout
    for expected in ("accepts every program", "1 process in 1 cgroup", "5.8 MB/s at 180 ms",
                     "holds about 1.5M", "1.5 MB/s at 180 ms", "holds about 512K",
                     "This would work: 0 errors, 0 warnings."):
        assert expected in result.stdout


def test_no_target_is_needed(lab):
    assert "cgroup2 is mounted" in findings(level="ok")


def test_a_missing_target_would_not_work(target):
    assert "there is no cgroup" in findings(f"{target}/gone", level="error", code=1)


def test_missing_privileges_would_not_work(target):
    powerless = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
    assert "privileges" in findings(target, level="error", code=1, prefix=powerless)


def test_a_bad_file_exits_2_with_its_line(target, tmp_path):
    config = Config(tmp_path, "[rule a]\n\nrecv_cpa = 1M\n")
    result = sockfit("check", target, "-c", config)
    assert (result.returncode, result.stdout) == (2, "")
    assert f"{config}:3: " in result.stderr and "'recv_cap'" in result.stderr


def test_rules_that_cannot_do_what_they_say(lab, target, tmp_path):
    occupied(lab, target.child("nginx.service"), mtu=9000).sysctl("net.ipv4.tcp_syncookies", 0)
    config = Config(tmp_path, f"""\
        [rule web]
        cgroup = nginx
        [rule tls]
        cgroup = nginx.service
        local_port = 443
        [rule peers]
        remote = 10.0.0.0/8
        mss = 8192
        [rule pasted]
        cgroup = {target.name}/db
        [rule outgoing]
        remote_port = 1
        role = client
        mss = 8192
        """)
    shadowed, listener, unmatched = findings(target, "-c", config, level="warning").splitlines()
    assert f"tls ({config}:3) is shadowed: rule web" in shadowed
    assert "peers" in listener and "first matching rule that names no remote" in listener
    assert "pasted" in unmatched and "a path starts at the target" in unmatched


def test_mtus_are_those_of_the_targets_namespaces(lab, target):
    small, jumbo = occupied(lab, target, 8243), occupied(lab, target.child("a/b"), 8244)
    everything = findings(target, "--mss", "auto", level="")
    assert f"{small.device}: MTU 8243 is left alone" in everything
    assert f"{jumbo.device}: MTU 8244 carries a payload of 8192" in everything
    assert "IPv6 has 8244 and needs 8264" in everything
    assert everything.count("mss changes nothing on the wire") == 1
    assert str(small.netns.inode) in everything and str(jumbo.netns.inode) in everything
    assert "listener with mss 16384" in findings(target, "--mss", "16384", level="warning")
    assert "MTU" not in findings(target, "--send-cap", "1M", level="")


@pytest.mark.parametrize("name, harmless, harmful", [
    ("tcp_syncookies", 0, 1), ("tcp_mtu_probing", 1, 2), ("tcp_window_scaling", 1, 0),
    ("tcp_moderate_rcvbuf", 1, 0)])
def test_a_sysctl_in_the_way_is_named(lab, target, name, harmless, harmful):
    host = occupied(lab, target, mtu=9000)
    host.sysctl(f"net.ipv4.{name}", harmless)
    assert name not in findings(target, level="warning")
    host.sysctl(f"net.ipv4.{name}", harmful)
    assert f"net.ipv4.{name} is {harmful}" in findings(target, level="warning")


def test_the_window_scale_limit_and_its_remedy_are_the_kernels(lab, target):
    if int(Path("/proc/sys/net/core/rmem_max").read_text()) > 16 * M:
        pytest.skip("this host's rmem_max sets the window scale")
    host = occupied(lab, target)

    def largest_window():
        client = lab.connect(host, host).client
        return 65536 << (tcp_info(client).wscales >> 4)

    host.sysctl("net.ipv4.tcp_rmem", f"4096 131072 {20 * M}")
    assert largest_window() == 32 * M
    warning = findings(target, "--recv-cap", "100M", level="warning")
    assert "stops windows at 32M" in warning
    host.sysctl("net.ipv4.tcp_rmem", warning.split('net.ipv4.tcp_rmem="')[1].split('"')[0])
    assert largest_window() >= 100 * M
    assert "window scale" not in findings(target, "--recv-cap", "100M", level="")


def test_lifts_and_large_receive_caps_say_that_they_need_the_agent(lab, target):
    occupied(lab, target).sysctl("net.ipv4.tcp_wmem", f"4096 16384 {4 * M}")
    rmem_max = int(Path("/proc/sys/net/core/rmem_max").read_text())
    assert "borrow" not in findings(target, "--send-cap", "1M", "--recv-cap", "64K", level="")
    assert "4M that net.ipv4.tcp_wmem allows" in findings(target, "--send-cap", "32M", level="note")
    assert f"net.core.rmem_max={rmem_max + M}" in findings(
        target, "--recv-cap", rmem_max + M, level="note")
    assert "raise --lift-budget" in findings(
        target, "--send-cap", "32M", "--lift-budget", "8M", level="warning")


def test_names_reach_the_terminal_escaped(lab):
    hostile = lab.cgroup(b"a\x1b[2J\xff")
    assert r"a\x1b[2J\xff: 0 processes" in findings(hostile, level="ok")
