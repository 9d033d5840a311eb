"""Socket options, each as a function of a socket: the `prepare` of Host.listen and Lab.connect."""
import socket
import struct

SO_SNDBUFFORCE, SO_RCVBUFFORCE, SO_MAX_PACING_RATE, SO_BUF_LOCK = 32, 33, 47, 72
TCP_MD5SIG = 14
IPPROTO_MPTCP = 262


def option(level, name, value):
    return lambda sock: sock.setsockopt(level, name, value)


def tcp_option(name, value):
    return option(socket.IPPROTO_TCP, name, value)


def congestion(algorithm):
    return tcp_option(socket.TCP_CONGESTION, algorithm.encode())


def buffers(size):
    """Asks for both buffers as a privileged application does, whatever the sysctls allow."""
    def prepare(sock):
        for name in SO_SNDBUFFORCE, SO_RCVBUFFORCE:
            sock.setsockopt(socket.SOL_SOCKET, name, size)
    return prepare


def md5_key(peer):
    key = b"secret"
    address = struct.pack("H2x4s120x", socket.AF_INET, socket.inet_aton(peer.ipv4))
    return tcp_option(TCP_MD5SIG, address + struct.pack("2xH4x80s", len(key), key))
