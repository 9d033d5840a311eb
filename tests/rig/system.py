"""Running commands and waiting for conditions."""
import os
import re
import subprocess
import time
from pathlib import Path

K = 1024
M = 1024 * K
REPO = Path(__file__).resolve().parents[2]
KERNEL = tuple(int(part) for part in re.findall(r"\d+", os.uname().release)[:2])
# Only a failure waits this long, so it can be generous enough for an emulated, busy machine.
TIMEOUT = 30

os.environ["PATH"] += ":/usr/sbin:/sbin"


def program(name):
    """The path of a program that `make rig` builds."""
    path = REPO / "build" / "rig" / name
    if not path.exists():
        raise FileNotFoundError(f"{path} is missing: run `make rig`")
    return path


def words(command):
    return [os.fsdecode(word) if isinstance(word, (bytes, os.PathLike)) else str(word)
            for word in command]


def run(*command, check=True, timeout=2 * TIMEOUT, **options):
    """Runs a command to its end, with its output captured as text."""
    defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "errors": "surrogateescape"}
    result = subprocess.run(words(command), timeout=timeout, **{**defaults, **options})
    if check and result.returncode:
        raise RuntimeError(f"{result.args} exited with {result.returncode}: {result.stderr}")
    return result


def after_mounting(script, *namespaces):
    """A prefix that runs `script` in a mount namespace of its own, and then the command."""
    return ["unshare", "--mount", *namespaces, "sh", "-ec", f'{script}; exec "$@"', "sh"]


def end_process(process):
    process.kill()
    process.wait()
    for pipe in process.stdin, process.stdout, process.stderr:
        if pipe:
            pipe.close()


def wait_until(condition, what=None, timeout=TIMEOUT, step=0.02):
    """Returns the first true result of condition(). `what` is text, or a function giving it."""
    deadline = time.monotonic() + timeout
    while True:
        overdue = time.monotonic() > deadline
        result = condition()
        if result:
            return result
        if overdue:
            description = what() if callable(what) else what or "a condition"
            raise TimeoutError(f"waited {timeout} s for {description}")
        time.sleep(step)
