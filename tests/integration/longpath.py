"""A 200 ms path on which the kernel's ceilings are so low that a slow machine can outgrow them."""
from rig import K, in_flight, is_locked, meminfo, wait_until
from rig.options import congestion

CEILINGS = {"send": 128 * K, "recv": 256 * K}
# More than either ceiling carries, and less than the window scale that they give on Linux 6.1.
CAP = 448 * K
cubic = congestion("cubic")


class LongPath:
    """`side` is "send" or "recv": what the near end does, and which of its ceilings is low."""

    def __init__(self, lab, side, rtt_ms=200, mbit=100):
        self.lab, self.side = lab, side
        self.near, self.far = lab.delayed(rtt_ms, mbit, mtu=9000)
        self.ceiling = CEILINGS[side]
        name = "tcp_wmem" if side == "send" else "tcp_rmem"
        self.near.sysctl(f"net.ipv4.{name}", f"4096 65536 {self.ceiling}")

    def flow(self, cgroup, **options):
        return Flow(self, cgroup, **options)


class Flow:
    """A verified transfer; `ours` is the near socket. `writer` goes to its Sender."""

    def __init__(self, path, cgroup, paused=False, prepare=None, **writer):
        def prepared(sock):
            cubic(sock)
            if prepare:
                prepare(sock)

        lab, self.sends, self.ceiling = path.lab, path.side == "send", path.ceiling
        connection = lab.connect(path.near.within(cgroup), path.far, prepare=prepared,
                                 listener=path.far.listen(prepare=cubic))
        self.ours, self.theirs = connection.client, connection.server
        self.source, sink = (self.ours, self.theirs) if self.sends else (self.theirs, self.ours)
        self.sender = lab.sender(self.source, **writer)
        self.reader = lab.reader(sink, paused=paused, verify=True)

    def buffer(self):
        sizes = meminfo(self.ours)
        return sizes.sndbuf if self.sends else sizes.rcvbuf

    def is_untouched(self):
        return self.buffer() <= self.ceiling and not is_locked(self.ours)

    def in_flight(self):
        return in_flight(self.source)

    def reach(self, size):
        wait_until(lambda: self.in_flight() >= size,
                   lambda: f"{size} in flight; now {self.in_flight()}, {meminfo(self.source)}")

    def peak_over(self, size):
        """The most in flight while `size` more bytes arrive intact."""
        goal, seen = self.reader.count + size, []

        def arrived():
            assert not self.reader.error
            seen.append(self.in_flight())
            return self.reader.count >= goal

        wait_until(arrived, f"{size} more bytes")
        return max(seen)
