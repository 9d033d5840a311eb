"""Directories of the cgroup v2 hierarchy."""
import contextlib
import errno
import functools
import os
from pathlib import Path

from .system import wait_until


@functools.cache
def cgroup2_mount():
    for line in Path("/proc/mounts").read_text(errors="replace").splitlines():
        _, directory, kind, *_ = line.split()
        if kind == "cgroup2":
            return Path(directory)
    raise RuntimeError("no cgroup2 file system is mounted")


class Cgroup:
    """Usable as a path. `name` is the path from the cgroup2 root, as records give it."""

    def __init__(self, path):
        self.path = Path(path)
        self.name = os.path.normpath("/" / self.path.relative_to(cgroup2_mount()))

    @classmethod
    def of(cls, pid="self"):
        lines = os.fsdecode(Path(f"/proc/{pid}/cgroup").read_bytes()).split("\n")
        return cls(cgroup2_mount() / next(line[4:] for line in lines if line.startswith("0::/")))

    def __fspath__(self):
        return str(self.path)

    __str__ = __fspath__

    def child(self, name):
        """Makes a descendant, with any directories between."""
        child = Cgroup(self.path / os.fsdecode(name))
        child.path.mkdir(parents=True, exist_ok=True)
        return child

    def add(self, pid):
        (self.path / "cgroup.procs").write_text(str(pid))

    @contextlib.contextmanager
    def entered(self):
        """Moves this process in for a while: a socket stays in the cgroup that created it."""
        home = Cgroup.of()
        self.add(os.getpid())
        try:
            yield
        finally:
            home.add(os.getpid())

    def remove(self):
        """Kills the processes inside, then removes the cgroup and its descendants."""
        if self.path.exists():
            (self.path / "cgroup.kill").write_text("1")
            wait_until(self._try_to_remove, f"{self} to empty")

    def _try_to_remove(self):
        try:
            for directory, _, _ in os.walk(self.path, topdown=False):
                os.rmdir(directory)
        except OSError as error:
            if error.errno != errno.EBUSY:
                raise
            return False
        return True
