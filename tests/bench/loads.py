"""The programs in load/, as objects."""
import json
import subprocess

from rig import REPO


def load_program(name):
    path = REPO / "build" / "bench" / name
    if not path.exists():
        raise FileNotFoundError(f"{path} is missing: run `make rig`")
    return path


class Load:
    """A load program on a host. It answers each line on its stdin with one line of JSON."""

    def __init__(self, host, name, *arguments, prefix=()):
        self.process = host.spawn(*prefix, load_program(name), *arguments, text=True, bufsize=1,
                                  stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        if self.process.stdout.readline() != "ready\n":
            raise RuntimeError(f"{self.process.args} did not start")

    def tell(self, line=""):
        self.process.stdin.write(f"{line}\n")

    def answer(self):
        return json.loads(self.process.stdout.readline())

    def ask(self, line=""):
        self.tell(line)
        return self.answer()

    def end(self):
        """Closes its connections and waits for it."""
        self.process.stdin.close()
        if self.process.wait():
            raise RuntimeError(f"{self.process.args} exited with {self.process.returncode}")
        self.process.stdout.close()


def crowd(host, sockets):
    return Load(host, "crowd", sockets)
