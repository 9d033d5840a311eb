"""Short connections, one after another, from a process of their own. Run as a program too."""
import collections
import os
import socket
import struct
import sys
import time

from .system import REPO, wait_until

# Caps are not set on a connection that has moved too little to reach any.
MESSAGE = bytes(16384)
# What the kernel said of one connection's client. The times are those of time.monotonic().
Visit = collections.namedtuple("Visit", "began ended mss window_clamp lowat")


class Churn:
    """Connects from `host` to `listener`, which must be in the same network namespace."""

    def __init__(self, host, listener, directory):
        self._log = directory / "churn.log"
        with self._log.open("w") as log:
            self._process = host.spawn(sys.executable, "-m", __name__, listener.fileno(),
                                       cwd=REPO / "tests", pass_fds=[listener.fileno()], stdout=log)

    def visits(self, since=0):
        assert self._process.poll() is None, "the churning process has ended"
        rows = (map(float, line.split()) for line in self._log.read_text().split("\n")[:-1])
        return [visit for visit in map(Visit._make, rows) if visit.began >= since]

    def goes_on(self, count=10):
        """Waits for `count` more connections, and returns those that began after this call."""
        since = time.monotonic()
        wait_until(lambda: len(self.visits(since)) >= count, f"{count} more connections")
        return self.visits(since)


def _visit(listener):
    began = time.monotonic()
    with socket.create_connection(listener.getsockname()) as client, listener.accept()[0] as server:
        for source, sink in [(client, server), (server, client)] * 2:
            source.sendall(MESSAGE)
            sink.recv(len(MESSAGE), socket.MSG_WAITALL)
        options = [client.getsockopt(socket.IPPROTO_TCP, option) for option in
                   (socket.TCP_MAXSEG, socket.TCP_WINDOW_CLAMP, socket.TCP_NOTSENT_LOWAT)]
        client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    return Visit(began, time.monotonic(), *options)


def _main():
    os.set_blocking(int(sys.argv[1]), True)
    listener = socket.socket(fileno=int(sys.argv[1]))
    while True:
        print(*_visit(listener), flush=True)
        time.sleep(0.001)


if __name__ == "__main__":
    _main()
