"""`sockfit explain`: which rule, why not the earlier ones, and that the kernel agrees."""
import pytest

from rig import sockfit
from rig.config import Config

RULES = """\
[rule replication]
cgroup = redis-server
remote = 10.2.0.0/16, fd00:2::/32
remote_port = 6379
mss = 16384
send_cap = 32M

[rule office]
remote = 192.0.2.0/24
mss = 24576
send_cap = 64K

[rule downloads]
local_port = 80, 443, 8000-8099
role = server
mss = 8192
send_cap = 1M
"""


@pytest.fixture
def config(tmp_path):
    return Config(tmp_path, RULES)


def explain(config, *words):
    """The answer as {label: [lines]}."""
    answer = {}
    for line in sockfit("explain", "-c", config, *words, check=True).stdout.splitlines():
        label, _, text = line.partition(":")
        answer.setdefault(label, []).append(text.strip())
    return answer


@pytest.mark.parametrize("peer", ["10.2.0.5:6379", "[fd00:2::5]:6379", "[::ffff:10.2.0.5]:6379"])
def test_the_first_match_is_named_with_its_line_and_settings(config, peer):
    answer = explain(config, "--cgroup", "db.slice/redis-server.service", peer)
    assert answer["rule"] == [
        f"replication ({config}:1): matches on cgroup, remote address, remote port"]
    assert answer["mss"] == ["16384"] and answer["recv_cap"] == ["off"]
    assert answer["send_cap"][0].startswith("32M") and "186 MB/s at 180 ms" in answer["send_cap"][0]


def test_each_earlier_rule_says_why_not(config):
    answer = explain(config, "--cgroup", "nginx.service", "--from", "10.0.0.1:80", "10.2.0.5:80")
    assert answer["skipped"] == [
        f"replication ({config}:1): no match on cgroup, remote port",
        f"office ({config}:8): no match on remote address",
        f"downloads ({config}:13): no match on role"]
    assert answer["rule"] == ["none, so the connection is only watched"]


def test_a_rule_that_depends_on_the_other_end_is_not_guessed(config):
    answer = explain(config, "--role", "server", "10.0.0.1:443")
    assert answer["rule"][0].startswith("downloads")
    assert answer["undecided"] == [
        f"office ({config}:8): it comes first if it matches on remote address; give --from"]


def test_a_server_has_its_listeners_mss(config):
    answer = explain(config, "--role", "server", "--from", "192.0.2.9", "10.0.0.1:443")
    assert answer["rule"][0].startswith("office") and answer["send_cap"][0].startswith("64K")
    assert answer["mss"] == [f"8192, from the rule of its listener: downloads ({config}:13)"]


def test_a_cgroup_may_be_given_as_records_give_it(config, target, outside):
    redis = target.child("redis-server.service")
    for form in redis, redis.name, "redis-server.service/":
        answer = explain(config, target, "--cgroup", form, "10.2.0.5:6379")
        assert answer["rule"][0].startswith("replication")
    result = sockfit("explain", target, "--cgroup", outside.name, "10.2.0.5:6379")
    assert result.returncode == 2 and "outside the target" in result.stderr


@pytest.mark.parametrize("words, cause", [
    ([], "ADDR:PORT is missing"), (["10.0.0.1"], "no port"), (["fd00::1:443"], "no port"),
    (["10.0.0.1:70000"], "1 to 65535"), (["db:443"], "not looked up"),
    (["--role", "peer", "10.0.0.1:1"], "client or server"),
    (["--mss", "auto", "10.0.0.1:1"], "takes the place of")])
def test_bad_usage_exits_2(config, words, cause):
    result = sockfit("explain", "-c", config, *words)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr


def test_flags_change_only_what_they_name():
    def settings(*flags):
        lines = sockfit("explain", *flags, "10.0.0.1:1", check=True).stdout.splitlines()
        return [line.split()[1].rstrip(",") for line in lines[-3:]]

    assert settings() == settings("--lift-budget", "1G") == ["auto", "auto", "auto"]
    assert settings("--recv-cap", "256 KiB") == ["off", "off", "256K"]
    assert settings("--mss", "off") == ["off", "off", "off"]
