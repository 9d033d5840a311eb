"""Bulk senders and stallable readers, each on a thread. Lab.sender and Lab.reader start them."""
import os
import random
import select
import threading
import time

from .system import K, wait_until
from .witness import tcp_info

# The stream repeats this pattern. Its odd length keeps a lost or repeated segment from hiding.
PERIOD = 256 * K + 1
PATTERN = random.Random(1).randbytes(PERIOD) * 2
POLL_MS = 50
TCP_CLOSE = 7


class _Pump:
    """Moves up to `total` bytes, at `rate` bytes a second at most; None means no limit."""

    def __init__(self, sock, event, total, rate, paused=False):
        sock.settimeout(sock.gettimeout() or 1)  # makes the descriptor non-blocking
        self.count = 0
        self.error = None
        self._fd, self._event, self._total, self._rate = sock.fileno(), event, total, rate
        self._paused = paused
        self._stopping = threading.Event()
        self._moving = threading.Lock()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def pause(self):
        """Nothing more is moved once this returns."""
        self._paused = True
        with self._moving:
            pass

    def resume(self):
        self._paused = False

    def stop(self):
        """Call this before closing the socket."""
        self._stopping.set()
        self._thread.join()

    def wait(self, count=None, **options):
        """Waits until `count` bytes have been moved, or else `total`."""
        goal = self._total if count is None else count
        wait_until(lambda: self.count >= goal or not self._thread.is_alive(),
                   lambda: f"{goal} bytes; {self.count} were moved", step=0.005, **options)
        if self.count < goal:
            raise self.error or EOFError(f"the stream ended after {self.count} of {goal} bytes")

    def _run(self):
        poller = select.poll()
        poller.register(self._fd, self._event)
        try:
            while not self._stopping.is_set() and self.count != self._total:
                if self._paused:
                    self._stopping.wait(0.01)
                elif poller.poll(POLL_MS):
                    self._step()
        except (OSError, EOFError, ValueError) as error:
            self.error = error

    def _step(self):
        size = min(PERIOD - 1, max(1, int(self._rate) // 50)) if self._rate else PERIOD - 1
        if self._total is not None:
            size = min(size, self._total - self.count)
        with self._moving:
            try:
                moved = 0 if self._paused else self._move(self.count % PERIOD, size)
            except BlockingIOError:
                return
            self.count += moved
        if self._rate:
            time.sleep(moved / self._rate)


class Sender(_Pump):
    """`count` is the number of bytes written so far, `write_size` or fewer at a time."""

    def __init__(self, sock, total=None, rate=None, write_size=PERIOD):
        super().__init__(sock, select.POLLOUT, total, rate)
        self._write_size = write_size

    def _move(self, offset, size):
        return os.write(self._fd, memoryview(PATTERN)[offset:offset + min(size, self._write_size)])


class Reader(_Pump):
    """`count` is the number of bytes read so far. With `verify`, they must be one Sender's."""

    def __init__(self, sock, total=None, rate=None, paused=False, verify=False):
        super().__init__(sock, select.POLLIN, total, rate, paused)
        self._verify = verify
        self._buffer = memoryview(bytearray(PERIOD))

    def _move(self, offset, size):
        length = os.readv(self._fd, [self._buffer[:size]])
        if not length:
            raise EOFError(f"the stream ended after {self.count} bytes")
        if self._verify and not PATTERN.startswith(self._buffer[:length], offset):
            raise ValueError(f"the stream is corrupt after byte {self.count}")
        return length


def transfer(source, sink, size, **options):
    """Sends `size` bytes from one socket and reads and verifies them at the other."""
    with Sender(source, total=size), Reader(sink, total=size, verify=True) as reader:
        reader.wait(**options)


def wait_for_stall(source):
    """Waits until the peer's window stays shut and a Sender can queue nothing more."""
    previous = None

    def is_stalled():
        nonlocal previous
        info = tcp_info(source)
        before, previous = previous, (info.bytes_sent, info.notsent_bytes)
        return before == previous and info.notsent_bytes and info.snd_wnd < info.snd_mss

    wait_until(is_stalled, "the flow to stall", step=0.1)


def wait_for_close(sock):
    """A busy kernel delivers the peer's reset some time after the peer's close() returns."""
    wait_until(lambda: tcp_info(sock).state == TCP_CLOSE, "the connection to close")
