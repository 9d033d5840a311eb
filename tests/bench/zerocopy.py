"""What an aligned MSS does for TCP_ZEROCOPY_RECEIVE. These are counts, so a guest can take them."""
import json
import sys

import rig
from rig import REPO, Lab, M

from .loads import load_program
from .tables import at_least, at_most, figure, ratios, table, unjudged

GUEST = "6.12"
MEBIBYTES = 32
OFFLOADS = {"on": True, "off": False}


def count(offloads, aligned, runs):
    with Lab() as lab:
        sender, receiver = lab.veth(mtu=9000, offloads=offloads)
        target = lab.cgroup("target")
        if aligned:
            lab.agent("run", target, "--mss", "8192", interval=None)
        command = load_program("zerocopy"), receiver.ipv4, receiver.netns.path, MEBIBYTES
        return [json.loads(sender.within(target).run(*command).stdout) for _ in range(runs)]


def run(effort):
    result = rig.run(REPO / "scripts" / "guest", GUEST, "--", "env", "PYTHONPATH=tests",
                     "/usr/bin/python3", "-m", __name__, len(effort.runs(3)), check=False,
                     timeout=600)
    if result.returncode:
        raise RuntimeError(f"the guest failed: {result.stdout}{result.stderr}")
    rows = []
    for offloads, tallies in json.loads(result.stdout.splitlines()[-1]).items():
        mapped = [figure([100 * each["mapped"] / (MEBIBYTES * M) for each in runs], "%")
                  for runs in tallies]
        calls = [[each["calls"] / MEBIBYTES for each in runs] for runs in tallies]
        rows += [[offloads, "untuned", *unjudged(mapped[0]), figure(calls[0]), *unjudged("")],
                 [offloads, "`--mss 8192`", *at_least(mapped[1], 99), figure(calls[1]),
                  *at_most(figure(ratios(calls[1], calls[0]), "×"), 0.1)]]
    return [table("zerocopy", f"TCP_ZEROCOPY_RECEIVE on Linux {GUEST}, MTU 9000",
                  ["Offloads", "MSS", "Bytes mapped", "Target", "", "Calls per MiB", "Of untuned",
                   "Target", ""], rows)]


if __name__ == "__main__":
    print(json.dumps({name: [count(on, aligned, int(sys.argv[1])) for aligned in (False, True)]
                      for name, on in OFFLOADS.items()}))
