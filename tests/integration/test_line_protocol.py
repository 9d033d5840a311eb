"""Line protocol goes into the real stores, and every point and value is read back."""
import collections
import re
import socket
import subprocess

import pytest

from rig import M, flow_id, transfer, wait_until
from rig.monitoring import (HOSTILE_CGROUP, HOSTILE_COMM, InfluxDB, VictoriaMetrics, named,
                            short_flows)

SHOWN_CGROUP = '=a"b,c d\\x2de\\x5c \\x1b[2J\\xffé<script>\\x5c'
SHOWN_COMM = '=1+1,"\\x0a\\x1b\\x5c \\xe2\\x82'
BOOLEANS = {"true": True, "false": False}
Point = collections.namedtuple("Point", "measurement tags field time value")


def points_of(lines):
    """One for each field of each line."""
    for line in lines:
        series, fields, time = re.split(r"(?<!\\) ", line.decode().rstrip("\n"))
        measurement, *pairs = re.split(r"(?<!\\),", series)
        tags = frozenset(tuple(re.sub(r"\\([ ,=])", r"\1", pair).split("=", 1)) for pair in pairs)
        for field, text in (pair.split("=") for pair in fields.split(",")):
            value = BOOLEANS[text] if text in BOOLEANS else int(re.fullmatch(r"(\d+)i", text)[1])
            yield Point(measurement, tags, field, int(time), value)


class Recording:
    """Flow, close, summary and status records of hostile names, with facts to check them by."""

    def __init__(self, lab, target):
        self.host = lab.host()
        agents = [lab.agent(verb, target, "-o", "influx", *more, wait=False)
                  for verb, *more in (["run"], ["watch", "--by", "cgroup"])]
        wait_until(lambda: all(agent.lines for agent in agents))
        client = self.host.within(target.child(HOSTILE_CGROUP))
        with named(HOSTILE_COMM):
            connection = lab.connect(client, self.host, socket.AF_INET6)
            short_flows(client, self.host.listen(), 20, b"x" * 1000)
        transfer(connection.client, connection.server, M)
        for agent, words in zip(agents, (b"acked_bytes=%di" % (M + 1), b"closes=20i")):
            wait_until(lambda: any(words in line for line in agent.lines))
            assert agent.stop() == 0
        self.lines = agents[0].lines + [line for line in agents[1].lines if b"_summary" in line]
        self.identity = {("flow_id", flow_id(connection.client)), ("comm", SHOWN_COMM),
                         ("cgroup", f"{target.name}/{SHOWN_CGROUP}"), ("remote_addr", "::1")}

    def check(self, stored):
        assert {point.measurement for point in stored} == {
            "sockfit_status", "sockfit_flow", "sockfit_close", "sockfit_summary"}
        assert max(point.value for point in stored
                   if point.field == "acked_bytes" and self.identity <= point.tags) == M + 1
        assert [point.value for point in stored if point.field == "sent_bytes"
                and point.measurement == "sockfit_close"] == [1000] * 20


@pytest.fixture
def recording(lab, target):
    return Recording(lab, target)


def test_victoriametrics_gives_back_every_point_of_a_pipe(recording, tmp_path):
    store = VictoriaMetrics(recording.host, tmp_path)
    curl = recording.host.spawn("curl", "-fsS", "--noproxy", "*", "-X", "POST", "-T", "-",
                                "http://127.0.0.1:8428/write", stdin=subprocess.PIPE)
    curl.communicate(b"".join(recording.lines))
    assert curl.returncode == 0

    def read_back():
        points = []
        for series in store.export():
            *measurement, field = series["metric"].pop("__name__").split("_", 2)
            tags = frozenset(series["metric"].items())
            points += [Point("_".join(measurement), tags, field, time, value)
                       for time, value in zip(series["timestamps"], series["values"])]
        return points

    # It keeps milliseconds.
    sent = [point._replace(time=point.time // 10**6) for point in points_of(recording.lines)]
    wait_until(lambda: len(read_back()) >= len(sent), "every point", step=0.2)
    stored = read_back()
    assert collections.Counter(stored) == collections.Counter(sent)
    recording.check(stored)


def test_influxdb_gives_back_every_point_of_its_batches(recording, tmp_path):
    store = InfluxDB(recording.host, tmp_path)
    store.query("CREATE DATABASE sockfit")
    for start in range(0, len(recording.lines), 10):
        store.write(recording.lines[start:start + 10])
    stored = [
        Point(series["name"], frozenset(tag for tag in series["tags"].items() if tag[1]),
              field, time, value)
        for series in store.query("SELECT * FROM /sockfit_/ GROUP BY *")
        for time, *values in series["values"]
        for field, value in zip(series["columns"][1:], values) if value is not None]
    assert collections.Counter(stored) == collections.Counter(points_of(recording.lines))
    recording.check(stored)
