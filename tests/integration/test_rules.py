"""Rules on real sockets: BPF picks the rule that `explain` names, and applies it."""
import re
import socket

import pytest

from rig import K, after_mounting, sockfit, tcp_info
from rig.config import Config

V4, V6 = socket.AF_INET, socket.AF_INET6


def endpoint(address):
    return f"[{address[0]}]:{address[1]}"


def explained(target, config, cgroup, sock, role):
    ends = [endpoint(sock.getsockname()), endpoint(sock.getpeername())]
    source, destination = ends if role == "client" else reversed(ends)
    answer = sockfit("explain", target, "-c", config, "--cgroup", cgroup, "--role", role,
                     "--from", source, destination, check=True).stdout
    name = re.search(r"^rule: +(\w+)", answer, re.MULTILINE)[1]
    return None if name == "none" else name


@pytest.mark.kernel
def test_each_matcher_picks_its_rule_in_the_kernel(lab, target, tmp_path):
    ours, peer = lab.veth(mtu=32000)
    config = Config(tmp_path, f"""
        [rule spared]
        remote_port = 22
        [rule unit]
        cgroup = redis
        mss = 8192
        [rule path]
        cgroup = jobs/batch-*
        mss = 16384
        [rule six]
        remote = {peer.ipv6}/128
        remote_port = 5000-5009
        mss = 24576
        [rule four]
        local = {ours.ipv4}
        remote_port = 5000-5009
        mss = 8192
        [rule serving]
        local_port = 80
        role = server
        mss = 16384
        """)
    agent = lab.agent("run", target, "-c", config)
    untuned = 32000 - 52
    for path, family, port, rule, mss in [
            ("a.slice/redis.service/x", V4, 22, "spared", untuned),
            ("a.slice/redis.service/x", V4, 23, "unit", 8192),
            ("redis2.service", V4, 24, None, untuned),
            ("jobs/batch-7", V4, 25, "path", 16384),
            ("x/jobs/batch-7", V4, 26, None, untuned),
            ("x", V6, 5009, "six", 24576), ("x", V4, 5000, "four", 8192),
            ("x", V4, 5010, None, untuned), ("x", V4, 80, None, untuned)]:
        cgroup = target.child(path)
        client = lab.connect(ours.within(cgroup), peer, family, port=port).client
        assert min(tcp_info(client).snd_mss, tcp_info(client).advmss) == mss, (path, port)
        assert agent.flow(client)["rule"] == rule, (path, port)
        assert explained(target, config, cgroup, client, "client") == rule
    served = lab.connect(peer, ours.within(target), port=80).server
    assert tcp_info(served).snd_mss == 16384
    assert agent.flow(served)["rule"] == "serving"
    assert explained(target, config, target, served, "server") == "serving"


def test_an_accepted_connection_has_its_own_rule_and_its_listeners_mss(lab, target, tmp_path):
    peer, ours = lab.veth(mtu=32000)
    config = Config(tmp_path, f"[rule near]\nremote = {peer.ipv4}\nmss = 16384\nsend_cap = 64K\n"
                              "[rule rest]\nmss = 8192\n")
    agent = lab.agent("run", target, "-c", config)
    dual_stack = ours.within(target).listen(V6)
    served = lab.connect(peer, ours, V4, listener=dual_stack).server
    assert tcp_info(served).snd_mss == 8192
    agent.flow(served, rule="near", send_cap_bytes=64 * K, mss_bytes=8192)


@pytest.mark.kernel
def test_the_last_of_1024_rules_is_reached(lab, target, tmp_path):
    ours, peer = lab.veth(mtu=9000)
    decoys = "".join(f"[rule r{n}]\ncgroup = u{n}\nremote_port = {n}\n" for n in range(1, 1024))
    config = Config(tmp_path, decoys + "[rule last]\ncgroup = u1023\nmss = 8192\n")
    agent = lab.agent("run", target, "-c", config)
    client = lab.connect(ours.within(target.child("u1023.service")), peer).client
    assert tcp_info(client).snd_mss == 8192
    assert agent.flow(client)["rule"] == "last"


def test_the_file_may_name_the_target_and_what_is_in_force_is_announced(lab, target, tmp_path):
    config = Config(tmp_path, f"target = {target.name}\n[rule web]\nsend_cap = 1M\n")
    messages = sockfit("run", "-c", config, "--once", check=True).stderr
    assert f"target is {target}" in messages
    assert "rule web: mss off, send_cap 1M, recv_cap off" in messages
    assert "52.4 MB/s at 20 ms, 5.8 MB/s at 180 ms" in messages


def test_a_cgroup_too_deep_to_name_in_full_keeps_its_ancestors_rule(lab, target, tmp_path):
    ours, peer = lab.veth(mtu=9000)
    config = Config(tmp_path, "[rule web]\ncgroup = web\nmss = 8192\n")
    agent = lab.agent("run", target, "-c", config)
    deep = target.child("web.service/" + "/".join(["x" * 250] * 5))
    client = lab.connect(ours.within(deep), peer).client
    assert tcp_info(client).snd_mss == 8192
    assert agent.flow(client)["rule"] == "web"


def test_an_agent_in_a_private_cgroup_namespace_matches_from_its_own_root(lab, target, tmp_path):
    ours, peer = lab.veth(mtu=9000)
    service = target.child("a.slice/web.service")
    config = Config(tmp_path, "[rule web]\ncgroup = /web.service\nmss = 8192\n")
    container = after_mounting(
        "for d in /sys/fs/cgroup /sys/fs/bpf /run; do mount -t tmpfs none $d; done; "
        "mount -t cgroup2 none /sys/fs/cgroup", "--cgroup")
    with target.entered():
        agent = lab.agent("run", None, "a.slice", "-c", config, prefix=container)
    ours.spawn("sleep", "100")
    client = lab.connect(ours.within(service), peer).client
    assert tcp_info(client).snd_mss == 8192
    agent.flow(client, rule="web", cgroup="/a.slice/web.service")
