"""The rig's witnesses and links, with no agent: what the other tests take as their control."""
import socket

import pytest

from rig import K, Lab, M, meminfo, ss, tcp_info, transfer


@pytest.mark.kernel
@pytest.mark.parametrize("family, payload", [(socket.AF_INET, 8948), (socket.AF_INET6, 8928)])
def test_untuned_jumbo_segments_fill_the_mtu(lab, family, payload):
    client, server = lab.veth(mtu=9000, offloads=False)
    capture = lab.capture(server)
    connection = lab.connect(client, server, family)
    transfer(connection.client, connection.server, 1 * M)
    assert capture.full_payload(connection.client) == payload
    assert tcp_info(connection.client).snd_mss == payload


def test_sockets_belong_to_the_hosts_cgroup(lab, target):
    client, server = lab.veth()
    connection = lab.connect(client.within(target), server)
    assert f"cgroup:{target.name} " in client.run("ss", "-tnH", "--cgroup").stdout.strip() + " "
    assert ss(client, connection.client)["rb"] == meminfo(connection.client).rcvbuf


def test_the_delay_line_delays_and_loses(lab):
    client, server = lab.delayed(rtt_ms=20, loss_percent=3)
    connection = lab.connect(client, server)
    transfer(connection.client, connection.server, 300 * K)
    info = tcp_info(connection.client)
    assert info.min_rtt >= 20_000
    assert info.bytes_retrans > 0


def test_a_failure_leaves_nothing_behind(lab):
    with pytest.raises(ZeroDivisionError), Lab() as doomed:
        host = doomed.host().within(doomed.cgroup("a/b"))
        process = host.spawn("sleep", "100")
        raise ZeroDivisionError
    assert process.poll() is not None
    assert not host.netns.path.exists()
    assert not doomed.parent.path.exists()
