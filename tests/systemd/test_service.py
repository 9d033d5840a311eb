"""The package and its service under real systemd. `make test-systemd` runs this in a guest."""
import functools
import os
import re
import shutil
import signal
import socket
from pathlib import Path

import pytest

from machine import (CONFIG, MSS, SETTINGS, Visit, journal, leftovers, run, server_end,
                     set_up_nginx, show, systemctl, visitors, wait_for_no_leftovers, wait_until)
from rig import K, Lab, meminfo, sockfit, tcp_info
from rig.options import SO_BUF_LOCK

if not os.environ.get("SOCKFIT_DISPOSABLE_GUEST"):
    pytest.skip("installs packages and restarts services: use `make test-systemd`",
                allow_module_level=True)

TUNED = frozenset({"mss", "send_cap", "recv_cap"})
UNTUNED = frozenset()
AS_TARGET = "target = nginx.service\n[rule web]\n" + SETTINGS
AS_RULE = "target = system.slice\n[rule web]\ncgroup = nginx.service\n" + SETTINGS
UNITS = Path("/run/systemd/system")
OPTIONS = Path("/etc/default/sockfit")


def install():
    run("dpkg", "--install", *Path().glob("sockfit_*.deb"))


def start(config):
    CONFIG.write_text(config)
    systemctl("start", "sockfit")


def tuning(visit):
    with visit() as connection:
        return connection.tuning()


@pytest.fixture(scope="module")
def link():
    """nginx runs in a network namespace of its own, as a container's service would."""
    with Lab() as lab:
        client, server = lab.veth(mtu=9000)
        set_up_nginx()
        (UNITS / "nginx.service.d").mkdir()
        (UNITS / "nginx.service.d/netns.conf").write_text(
            f"[Service]\nNetworkNamespacePath={server.netns.path}\n")
        systemctl("daemon-reload")
        systemctl("restart", "nginx")
        yield client, server


@pytest.fixture
def visit(link):
    return functools.partial(Visit, link[0], link[1].ipv4)


@pytest.fixture
def installed():
    """The package is installed, and its service stopped."""
    if not shutil.which("sockfit"):
        install()
    systemctl("stop", "sockfit")
    systemctl("reset-failed")
    OPTIONS.write_text("")
    wait_for_no_leftovers()
    yield
    print(run("journalctl", "-o", "short-precise", "-n", "50", "-u", "sockfit*").stdout)


def test_a_new_installation_runs_and_changes_nothing(visit):
    assert not any(map(shutil.which, ["cc", "gcc", "clang"]))
    install()
    assert show("ActiveState") == "active", journal()
    assert show("UnitFileState") == "enabled"
    assert "system.slice" in sockfit("status").stdout
    assert leftovers()
    assert tuning(visit) == UNTUNED
    assert re.findall("warning: (.{22})", journal()) == ["the policy has no rule"]


def test_the_manuals_steps_give_a_tuned_and_monitored_service(visit):
    steps = Path("installing.md").read_text().split("\n## ")[1]
    for kind, text in re.findall(r"```(\w+)\n(.*?)```", steps, re.DOTALL):
        if kind == "ini":
            CONFIG.write_text(text)
        else:
            output = run("bash", "-ec", f'sudo() {{ "$@"; }}\n{text}').stdout
    assert "sockfit_" in output
    assert tuning(visit) == {"mss"}  # its caps are beyond what one visit reaches


@pytest.mark.parametrize("config", [AS_TARGET, AS_RULE], ids=["target", "rule"])
def test_no_connection_is_missed_across_restarts_and_reloads(installed, visit, config):
    start(config)
    with visit() as old:
        with visitors(visit) as seen:
            systemctl("reload", "sockfit")
            before = show("MainPID")
            systemctl("restart", "sockfit")
            assert show("MainPID") != before
        assert set(seen) == {TUNED}
        assert old.tuning() == TUNED
    with visitors(visit) as seen:
        systemctl("restart", "nginx")
    assert {result for result in seen if isinstance(result, frozenset)} == {TUNED}
    assert seen[-1] == TUNED


def test_stop_has_ended_the_tuning_when_it_returns(installed, visit):
    start(AS_TARGET)
    with visit() as old:
        assert old.tuning() == TUNED
        systemctl("stop", "sockfit")
        assert not list(Path("/sys/fs/bpf").glob("sockfit/*"))
        assert tuning(visit) == UNTUNED
        wait_until(lambda: old.tuning() == {"mss"}, "the open connection to lose its caps")
    assert show("Result") == "success"
    wait_for_no_leftovers()


def test_a_bad_reload_fails_and_keeps_the_rules_and_a_good_one_changes_them(installed, visit):
    start(AS_RULE)
    CONFIG.write_text(AS_RULE + "sendcap = 1M\n")
    assert systemctl("reload", "sockfit", check=False).returncode
    assert f"{CONFIG}:7" in journal()
    assert (show("ActiveState"), tuning(visit)) == ("active", TUNED)
    CONFIG.write_text(AS_RULE.replace(SETTINGS, f"mss = {MSS}\n"))
    systemctl("reload", "sockfit")
    assert tuning(visit) == {"mss"}


def test_a_restart_releases_a_former_target(installed, visit):
    start(AS_TARGET)
    assert tuning(visit) == TUNED
    CONFIG.write_text(AS_TARGET.replace("nginx.service", "systemd-journald.service"))
    systemctl("restart", "sockfit")
    assert tuning(visit) == UNTUNED


def test_a_restart_that_fails_for_good_ends_the_tuning(installed, visit):
    start(AS_TARGET)
    assert tuning(visit) == TUNED
    CONFIG.write_text(AS_TARGET + "nonsense\n")
    assert systemctl("restart", "sockfit", check=False).returncode
    wait_for_no_leftovers()
    assert (show("ActiveState"), tuning(visit)) == ("failed", UNTUNED)


def test_a_missing_config_is_reported_and_not_retried(installed):
    CONFIG.unlink()
    assert systemctl("start", "sockfit", check=False).returncode
    assert (show("SubState"), show("ExecMainStatus")) == ("failed", "2")
    assert "cannot open the config file" in journal()


def test_a_target_that_is_not_running_yet_is_retried(installed, visit):
    systemctl("stop", "nginx")
    CONFIG.write_text(AS_TARGET)
    assert systemctl("start", "sockfit", check=False).returncode
    systemctl("start", "nginx")
    wait_until(lambda: show("ActiveState") == "active", "the next attempt", step=1)
    assert tuning(visit) == TUNED


def test_the_watchdog_replaces_a_hung_agent_with_no_gap(installed, visit):
    start(AS_TARGET)
    fed = show("WatchdogTimestampMonotonic")
    wait_until(lambda: show("WatchdogTimestampMonotonic") != fed, "a keep-alive", step=1)
    hung = show("MainPID")
    with visitors(visit) as seen:
        os.kill(int(hung), signal.SIGSTOP)
        wait_until(lambda: show("MainPID") != hung and show("ActiveState") == "active",
                   "a new agent", step=2)
    assert set(seen) == {TUNED}


def test_a_stop_between_a_crash_and_the_next_attempt_ends_the_tuning(installed, visit, request):
    pause = UNITS / "sockfit.service.d/pause.conf"
    pause.parent.mkdir()
    pause.write_text("[Service]\nRestartSec=1h\n")
    systemctl("daemon-reload")
    request.addfinalizer(lambda: systemctl("revert", "sockfit"))
    start(AS_TARGET)
    assert tuning(visit) == TUNED
    os.kill(int(show("MainPID")), signal.SIGKILL)
    wait_until(lambda: show("SubState") == "auto-restart", "the pause before the next attempt")
    systemctl("stop", "sockfit")
    wait_for_no_leftovers()
    assert tuning(visit) == UNTUNED


def test_the_sandbox_allows_lifts_and_memory_locks_and_their_undo(installed, link, visit, request):
    client, server = link
    stock = server.sysctl("net.ipv4.tcp_wmem")
    server.sysctl("net.ipv4.tcp_wmem", f"4096 16384 {128 * K}")
    request.addfinalizer(lambda: server.sysctl("net.ipv4.tcp_wmem", stock))
    # On a slow machine the client's autotuning can stall, and then the sender needs no lift.
    stock_rmem = client.sysctl("net.ipv4.tcp_rmem")
    client.sysctl("net.ipv4.tcp_rmem", f"4096 {4096 * K} {4096 * K}")
    request.addfinalizer(lambda: client.sysctl("net.ipv4.tcp_rmem", stock_rmem))
    client.run("tc", "qdisc", "add", "dev", client.device, "root", "netem", "delay", "200ms")
    request.addfinalizer(lambda: client.run("tc", "qdisc", "del", "dev", client.device, "root"))
    # Beyond what BPF may set, so the agent must borrow the socket from a process of another user.
    limit = 2 * int(Path("/proc/sys/net/core/wmem_max").read_text())
    start("target = nginx.service\n[rule far]\nsend_cap = 2M\nrecv_cap = 1M\n")

    def inspect(look):
        with server_end(server, download.sock) as sock:
            return look(sock)

    def locks(sock):
        return sock.getsockopt(socket.SOL_SOCKET, SO_BUF_LOCK)

    with visit() as download, Lab() as lab:
        download.get("/cwnd")
        download.sock.sendall(b"GET /endless HTTP/1.0\r\n\r\n")
        reader = lab.reader(download.sock)
        wait_until(lambda: inspect(meminfo).sndbuf > limit,
                   lambda: f"a lift: {server.run('ss', '-tinm').stdout}", step=2)
        assert inspect(locks)
        systemctl("stop", "sockfit")
        assert not inspect(locks)
        assert inspect(meminfo).sndbuf <= limit
        reader.wait(reader.count + 256 * K)
    assert show("Result") == "success"


def test_the_suggested_options_work_in_the_sandbox(installed, visit):
    OPTIONS.write_text('SOCKFIT_OPTIONS="--listen 127.0.0.1:9464 --format json --by cgroup '
                       '--output-file /var/log/sockfit/summary.json"\n')
    start(AS_RULE)
    with visit() as connection:
        connection.tuning()
        wait_until(lambda: "nginx.service" in run("curl", "-s", "127.0.0.1:9464/metrics").stdout,
                   "nginx in the metrics", step=0.5)
        wait_until(lambda: "nginx.service" in Path("/var/log/sockfit/summary.json").read_text(),
                   "nginx in the records", step=0.5)
    systemctl("restart", "sockfit")
    assert "sockfit_" in run("curl", "-s", "127.0.0.1:9464/metrics").stdout


def test_the_logrotate_recipe_rotates_the_services_recording(installed):
    log, config = Path("/var/log/sockfit/rotated.json"), Path("/etc/logrotate.d/sockfit")
    config.write_text(re.search(r"```\n(/var/log/.*?)```", Path("monitoring.md").read_text(),
                                re.DOTALL)[1])
    OPTIONS.write_text(f'SOCKFIT_OPTIONS="--format json --output-file {log}"\n')
    start(AS_RULE)
    wait_until(log.read_text, "a record")
    run("logrotate", "--force", config)
    wait_until(lambda: log.exists() and log.read_text(), "a record in a new file")
    assert "status" in Path(f"{log}.1").read_text()


def test_a_socket_activated_service_is_named_in_a_warning_and_can_be_tuned(installed, request):
    def mss():
        with socket.create_connection(("127.0.0.1", 7777)) as sock:
            return tcp_info(sock).snd_mss

    def wait_for_warning(text):
        wait_until(lambda: f"warning: {text}" in journal(), journal, step=1)

    (UNITS / "lazy.socket").write_text("[Socket]\nListenStream=127.0.0.1:7777\n")
    (UNITS / "lazy.service").write_text("[Service]\nExecStart=/bin/sleep infinity\n")
    systemctl("daemon-reload")
    systemctl("start", "lazy.socket", "lazy.service")
    request.addfinalizer(lambda: systemctl("stop", "lazy.service", "lazy.socket"))
    start(AS_TARGET.replace("nginx", "lazy"))
    wait_for_warning(f"sleep (pid {show('MainPID', 'lazy')}) holds TCP sockets")

    CONFIG.write_text(AS_RULE.replace("nginx", "lazy"))
    systemctl("restart", "sockfit")
    wait_for_warning("rule web misses the connections that lazy.service accepts")
    assert mss() != MSS

    CONFIG.write_text(AS_RULE.replace("nginx.service", "lazy.service, lazy.socket"))
    systemctl("reload", "sockfit")
    assert mss() == MSS


def test_an_upgrade_leaves_no_gap(installed, visit):
    start(AS_TARGET)
    before = show("MainPID")
    with visitors(visit) as seen:
        install()
    assert set(seen) == {TUNED}
    assert show("MainPID") not in (before, "0")


def test_removing_the_package_leaves_nothing_attached_or_pinned(installed, visit):
    start(AS_TARGET)
    assert tuning(visit) == TUNED
    sockfit("run", "systemd-journald", "--keep", "--once", check=True)
    run("dpkg", "--remove", "sockfit")
    wait_for_no_leftovers()
    assert tuning(visit) == UNTUNED
    run("dpkg", "--purge", "sockfit")
    assert not [path for path in ("/etc/sockfit", "/run/sockfit", "/var/log/sockfit")
                if os.path.exists(path)]
