"""Sockets older than the agent, and what its exit gives back."""
import os
import signal
import socket
from socket import AF_INET, AF_INET6

import pytest

from rig import (KERNEL, K, M, attached_programs, flow_id, in_flight, is_locked, meminfo, reset,
                 sockfit, tcp_info, transfer, wait_for_stall, wait_until)
from rig.options import buffers, congestion, tcp_option

pytestmark = pytest.mark.kernel


def caps(size):
    return "--send-cap", size, "--recv-cap", size


def notsent_lowat(sock):
    return sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT)


def mss_through(lab, client, server, listener):
    connection = lab.connect(client, server, listener=listener)
    return tcp_info(connection.client).snd_mss


@pytest.mark.parametrize("family", [AF_INET, AF_INET6], ids=["ipv4", "dual-stack"])
def test_listeners_are_clamped_while_the_agent_runs(lab, target, family):
    client, server = lab.veth(mtu=9000)
    server = server.within(target)
    older = server.listen(family)
    own_value = server.listen(family, prepare=tcp_option(socket.TCP_MAXSEG, 8204))
    agent = lab.agent("run", target)
    listeners = older, server.listen(family), own_value
    assert [mss_through(lab, client, server, each) for each in listeners] == [8192, 8192, 8192]
    established = lab.connect(client, server, listener=older)
    flow = agent.flow(established.server)
    assert (flow["mss_status"], flow["pid"]) == ("aligned", os.getpid())

    assert agent.stop() == 0
    assert [mss_through(lab, client, server, each) for each in listeners] == [8948, 8948, 8192]
    assert tcp_info(established.server).snd_mss == 8192


def test_an_older_connection_is_reported_from_the_first_round(lab, target):
    client, server = (host.within(target) for host in lab.veth(mtu=9000))
    connection = lab.connect(client, server)
    transfer(connection.client, connection.server, 100 * K)
    agent = lab.agent("run", target)
    assert agent.records[0]["flows"] == 2

    for role in "client", "server":
        flow = agent.flow(getattr(connection, role))
        assert (flow["role"], flow["pid"], flow["age_us"]) == (role, os.getpid(), None)
        assert (flow["mss_bytes"], flow["mss_status"]) == (8948, "pre-existing")

    reset(connection.client)
    close = agent.wait_for(type="close", flow_id=flow_id(connection.server))
    assert close["received_bytes"] == 100 * K
    # Linux 6.1 cannot turn callbacks on for an established socket; 6.12 can.
    assert close["final"] or KERNEL < (6, 12)


def test_a_flow_keeps_its_id_across_agents(lab, target):
    host = lab.host()
    first = lab.agent("run", target)
    lab.connect(host.within(target), host)
    before = first.wait_for(type="flow")
    assert first.stop() == 0
    assert lab.agent("run", target).wait_for(type="flow")["flow_id"] == before["flow_id"]


def test_an_older_connection_gets_the_memory_bounds(lab, target):
    client, server = (host.within(target) for host in lab.veth())
    large = buffers(4 * M)
    connection = lab.connect(client, server, listener=server.listen(prepare=large), prepare=large)
    lab.sender(connection.client)
    reader = lab.reader(connection.server, verify=True)
    reader.wait(4 * M)
    agent = lab.agent("run", target, *caps("256K"))
    agent.flow(connection.server, recv_cap_status="held")
    reader.wait(reader.count + 16 * M)

    reader.pause()
    wait_for_stall(connection.client)
    assert meminfo(connection.client).wmem_queued <= 768 * K
    assert meminfo(connection.server).rmem_alloc <= 640 * K


@pytest.mark.parametrize("older", [False, True], ids=["new", "adopted"])
@pytest.mark.parametrize("direction", ["send", "recv"])
def test_a_capped_flow_speeds_up_again_after_exit(lab, target, direction, older):
    cap = 64 * K
    client, server = (host.within(target) for host in lab.delayed(rtt_ms=60, mtu=9000))
    agent = None if older else lab.agent("run", target, f"--{direction}-cap", cap)
    connection = lab.connect(client, server, prepare=congestion("cubic"))
    agent = agent or lab.agent("run", target, f"--{direction}-cap", cap)
    lab.sender(connection.client)
    reader = lab.reader(connection.server, verify=True)
    reader.wait(1 * M)
    assert in_flight(connection.client) <= cap + 9000

    assert agent.stop() == 0
    assert notsent_lowat(connection.client) == 0
    assert not is_locked(connection.client) and not is_locked(connection.server)
    wait_until(lambda: in_flight(connection.client) > 4 * cap, "the flow to outgrow its old cap")


def locked_by_us(lab, target, agent, cap):
    """A connection whose application asked for 2M buffers, and whose receiver we have cut back."""
    client, server = (host.within(target) for host in lab.veth())
    connection = lab.connect(client, server)
    for sock in connection.client, connection.server:
        buffers(2 * M)(sock)
    connection.client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, 1 * M)
    transfer(connection.client, connection.server, 8 * M)
    agent.flow(connection.server, recv_cap_status="held")
    assert meminfo(connection.server).rcvbuf <= 2 * cap
    assert notsent_lowat(connection.client) < 1 * M
    return connection


def assert_as_the_application_asked(connection):
    assert meminfo(connection.client).sndbuf == meminfo(connection.server).rcvbuf == 4 * M
    assert notsent_lowat(connection.client) == 1 * M
    assert is_locked(connection.server)


# On stock Linux 6.1 and 6.12, BPF takes the first lock and the agent the second.
@pytest.mark.parametrize("cap", [128 * K, 512 * K])
def test_exit_restores_what_the_application_asked_for(lab, target, cap):
    agent = lab.agent("run", target, *caps(cap))
    connection = locked_by_us(lab, target, agent, cap)
    assert agent.stop() == 0
    assert_as_the_application_asked(connection)


def test_exit_restores_the_size_that_the_application_asked_for_last(lab, target):
    agent = lab.agent("run", target, *caps(128 * K))
    connection = locked_by_us(lab, target, agent, 128 * K)
    buffers(40 * K)(connection.server)
    assert agent.stop() == 0
    assert meminfo(connection.server).rcvbuf == 80 * K
    assert is_locked(connection.server)


def test_release_undoes_a_killed_agents_work(lab, target):
    agent = lab.agent("run", target, *caps(128 * K))
    connection = locked_by_us(lab, target, agent, 128 * K)
    agent.stop(signal.SIGKILL)
    sockfit("release", target, check=True)
    assert_as_the_application_asked(connection)
    assert not attached_programs(lab.parent)


def test_an_incomplete_undo_exits_1_and_names_release(lab, target):
    agent = lab.agent("run", target, *caps(128 * K),
                      prefix=["setpriv", "--bounding-set=-sys_ptrace"])
    client, server = (host.within(target) for host in lab.delayed(rtt_ms=10, mtu=9000, mbit=1000))
    connection = lab.connect(client, server)
    lab.sender(connection.client)
    lab.reader(connection.server)
    wait_until(lambda: is_locked(connection.server), "BPF to lock the receive buffer")

    assert agent.stop() == 1
    assert "sockfit release" in agent.stderr
    sockfit("release", target, check=True)
    assert not is_locked(connection.server)
