"""After a clean exit or `release`, sockets are as the kernel and their application had them."""
import socket

import pytest

from rig import K, M, meminfo, sockfit, tcp_info, transfer, wait_until
from rig.options import congestion
from rig.tuning import attached, knobs, settles_at, wait_for_flight_above


@pytest.fixture(params=["exit", "release of a kept policy", "release of a running agent"])
def tune(request, lab, target):
    """Starts tuning, and returns the function that ends it."""
    def start(*policy):
        keep = ["--keep"] if request.param != "exit" else []
        agent = lab.agent("run", target, *policy, *keep)

        def end():
            if "running" not in request.param:
                assert agent.stop() == 0
            if keep:
                sockfit("release", target, check=True)
            assert attached(lab.parent) == []

        return end

    return start


def test_capped_long_flows_return_to_full_speed(lab, target, tune):
    ours, peer = lab.delayed(rtt_ms=180, mbit=200, mtu=9000)
    end = tune("--send-cap", "64K", "--recv-cap", "64K")
    upload, download = (lab.connect(ours.within(target), peer) for _ in range(2))
    sources = upload.client, download.server
    for source, sink in zip(sources, (upload.server, download.client)):
        # BBR gets there too, but by a quarter every eight round trips.
        congestion("cubic")(source)
        lab.sender(source), lab.reader(sink, verify=True)
    for source in sources:
        settles_at(source, 64 * K)
    assert meminfo(download.client).rcvbuf <= 256 * K
    end()
    for source in sources:
        wait_for_flight_above(source, 512 * K)
    assert meminfo(download.client).rcvbuf > 512 * K
    assert knobs(upload.client) == knobs(download.client) == {"lowat": 0, "locks": 0}


def test_listeners_hand_out_the_normal_mss_again(lab, target, tune):
    peer, ours = lab.veth(mtu=9000)
    older = ours.within(target).listen()
    end = tune("--mss", "8192")
    newer = ours.within(target).listen()

    def handed_out():
        return {tcp_info(lab.connect(peer, ours, listener=listener).server).snd_mss
                for listener in (older, newer)}

    assert handed_out() == {8192}
    end()
    assert handed_out() == {8948}


@pytest.mark.parametrize("when", ["before connecting", "while tuned"])
def test_an_applications_own_settings_survive(lab, target, tune, when):
    ours, peer = lab.veth(mtu=9000)

    def configure(sock):
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 200 * K)
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 100 * K)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, 2 * M)

    def own_mss(sock):
        # The very value that sockfit would have set.
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 8204)

    listener = ours.within(target).listen(prepare=own_mss)
    end = tune("--mss", "8192", "--send-cap", "64K", "--recv-cap", "64K")
    connection = lab.connect(ours.within(target), peer,
                             prepare=configure if when == "before connecting" else None)
    if when == "while tuned":
        transfer(connection.server, connection.client, 1 * M)
        configure(connection.client)
    transfer(connection.server, connection.client, 1 * M)
    wait_until(lambda: meminfo(connection.client).rcvbuf <= 128 * K, "the cap to win")
    end()
    sizes = meminfo(connection.client)
    assert (sizes.rcvbuf, sizes.sndbuf) == (400 * K, 200 * K)
    assert knobs(connection.client) == {"lowat": 2 * M, "locks": 3}
    assert tcp_info(lab.connect(peer, ours, listener=listener).server).snd_mss == 8192
