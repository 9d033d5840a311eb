"""TCP segments as they cross a device. Lab.capture starts one."""
import collections
import socket
import struct

from .options import SO_RCVBUFFORCE
from .system import M

ETH_P_ALL, ETH_P_IP, ETH_P_IPV6 = 0x0003, 0x0800, 0x86DD
HEADER_BYTES = 128
SYN = 0x02

Segment = collections.namedtuple("Segment", "source_port destination_port flags window payload")


class Capture:
    """Keeps about 32 MiB of packets between two calls of segments(); later ones are dropped."""

    def __init__(self, host):
        self._segments = []
        with host.netns.entered():
            self._socket = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM)
        self._socket.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 16 * M)
        self._socket.bind((host.device, ETH_P_ALL))
        self._socket.setblocking(False)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._socket.close()

    def segments(self, sock):
        """What `sock` has sent since the capture began. `window` is not scaled."""
        self._drain()
        ports = sock.getsockname()[1], sock.getpeername()[1]
        return [segment for segment in self._segments if segment[:2] == ports]

    def full_payload(self, sock):
        """The payload of a full segment from `sock`: the most common, and also the largest."""
        sizes = collections.Counter(each.payload for each in self.segments(sock) if each.payload)
        assert sizes, "the capture holds no data from this socket"
        assert sizes[max(sizes)] == max(sizes.values()), f"payloads vary: {sizes}"
        return max(sizes)

    def _drain(self):
        while True:
            try:
                packet, (_, ethertype, *_) = self._socket.recvfrom(HEADER_BYTES)
            except BlockingIOError:
                return
            if segment := _parse(packet, ethertype):
                self._segments.append(segment)


def _parse(packet, ethertype):
    if ethertype == ETH_P_IP and packet[9] == socket.IPPROTO_TCP:
        start = (packet[0] & 0xF) * 4
        length = int.from_bytes(packet[2:4], "big") - start
    elif ethertype == ETH_P_IPV6 and packet[6] == socket.IPPROTO_TCP:
        start, length = 40, int.from_bytes(packet[4:6], "big")
    else:
        return None
    source, destination, offset, flags, window = struct.unpack_from("!HH8xBBH", packet, start)
    return Segment(source, destination, flags, window, length - (offset >> 4) * 4)
