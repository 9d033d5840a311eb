"""Agents whose output is too much to parse: it is discarded, or counted as it passes."""
import json
import os
import socket
import subprocess
import tempfile
import threading
from pathlib import Path

from rig import M, wait_until
from rig.system import TIMEOUT


def scratch(lab):
    return Path(lab.cleanup.enter_context(tempfile.TemporaryDirectory()))


def discarding(lab, verb, target, *arguments, **options):
    """An agent that writes JSON to /dev/null at the default interval, once it is ready."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notices:
        path = str(scratch(lab) / "notify")
        notices.bind(path)
        notices.settimeout(TIMEOUT)
        agent = lab.agent(verb, target, "--format", "json", *arguments, wait=False, interval=None,
                          stdout=subprocess.DEVNULL, env={**os.environ, "NOTIFY_SOCKET": path},
                          **options)
        try:
            while b"READY=1" not in notices.recv(4096):
                pass
        except TimeoutError:
            raise RuntimeError(f"the agent did not start: {agent.stderr}") from None
    return agent


class Tally:
    """Starts an agent, counts its `close` records and keeps its last `status`."""

    def __init__(self, lab, verb, target, *arguments, interval=None):
        self.closes = 0
        self.status = None
        self._reading = threading.Event()
        self._reading.set()
        source, sink = os.pipe()
        try:
            self.agent = lab.agent(verb, target, *arguments, wait=False, interval=interval,
                                   stdout=sink)
        finally:
            os.close(sink)
        lab.cleanup.callback(self.resume)
        threading.Thread(target=self._read, args=(source,), daemon=True).start()
        self.wait_for(lambda status: True)

    def stall(self):
        self._reading.clear()

    def resume(self):
        self._reading.set()

    def wait_for(self, condition):
        """Returns the first status from now on that satisfies the condition."""
        stale = self.status

        def fresh():
            status = self.status
            return status is not stale and condition(status) and status

        return wait_until(fresh, lambda: f"a status; the last: {self.status}\n{self.agent.stderr}",
                          step=0.002)

    def _read(self, source):
        with open(source, "rb", buffering=0) as pipe:
            rest = b""
            while self._reading.wait() and (chunk := pipe.read(M)):
                lines, _, rest = (rest + chunk).rpartition(b"\n")
                self.closes += lines.count(b'"type":"close"')
                if (at := lines.rfind(b'"type":"status"')) >= 0:
                    start = lines.rfind(b"\n", 0, at) + 1
                    self.status = json.loads(lines[start:].partition(b"\n")[0])
