"""Peak memory and speed of `sockfit report` on a made-up recording that fills all its tables.

    make bench-report, or: PYTHONPATH=tests /usr/bin/python3 -m bench.report_memory [GIGABYTES]
"""
import json
import sys
import tempfile
from pathlib import Path

from rig import REPO, run

# Never the sanitized build, whose allocator holds on to what is freed.
PROGRAM = REPO / "build" / "sockfit"
GOLDEN = REPO / "tests" / "golden" / "recording-v1.jsonl"
VARYING = ("type", "ts_us", "flow_id", "cgroup", "tx_limit")
VERDICTS = ("idle", "app", "path", "send-cap", "loss", "peer-window", "stalled")
START_US = 1_790_000_000_000_000
STEADY_FLOWS = 2000
NEW_FLOWS = 6000


def full_record():
    """The fields of a real flow record, but for those that write_recording() varies."""
    records = map(json.loads, GOLDEN.read_text().splitlines())
    real = next(record for record in records if record.get("tx_limit") == "send-cap")
    return {name: value for name, value in real.items() if name not in VARYING}


def write_recording(path, size, constant_fields):
    """Each round has steady flows, and new ones in new cgroups, of which half never close."""
    tail = "".join(f',"{name}":{json.dumps(value)}' for name, value in constant_fields.items())
    lines = 0
    with open(path, "w") as out:
        for second in range(sys.maxsize):
            head = f'"ts_us":{START_US + second * 1_000_000}'
            out.write(f'{{"type":"status",{head},"host":"{constant_fields["host"]}"}}\n')
            if out.tell() >= size:
                return lines + second + 1
            first = STEADY_FLOWS + second * NEW_FLOWS
            head = f'"ts_us":{START_US + (second + 1) * 1_000_000}'
            for flow in (*range(STEADY_FLOWS), *range(first, first + NEW_FLOWS)):
                kind = "close" if flow >= STEADY_FLOWS and flow % 2 else "flow"
                out.write(f'{{"type":"{kind}",{head},"flow_id":"{flow}","cgroup":"/{flow // 8}",'
                          f'"tx_limit":"{VERDICTS[flow % len(VERDICTS)]}"{tail}}}\n')
                lines += 1


def measure(recording, page):
    """Returns the peak resident bytes and the seconds of CPU."""
    result = run("/usr/bin/time", "--format", "%M %U %S", PROGRAM, "report", recording, "-o", page,
                 timeout=3600)
    kibibytes, user, system = result.stderr.splitlines()[-1].split()
    return int(kibibytes) * 1024, float(user) + float(system)


def main():
    size = float(sys.argv[1] if len(sys.argv) > 1 else 1) * 1e9
    with tempfile.TemporaryDirectory() as directory:
        recording, page = Path(directory, "recording.jsonl"), Path(directory, "report.html")
        lines = write_recording(recording, size, full_record())
        peak, seconds = measure(recording, page)
        megabytes = recording.stat().st_size / 1e6
        print(f"{megabytes:.0f} MB in {lines} records: peak memory {peak / 1e6:.0f} MB, "
              f"{seconds:.1f} s of CPU ({megabytes / seconds:.0f} MB/s), "
              f"page {page.stat().st_size / 1e3:.0f} kB")


if __name__ == "__main__":
    main()
