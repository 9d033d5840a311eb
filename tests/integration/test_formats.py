"""CSV, tables, filters and summaries, from real sockets."""
import csv
import json
import signal
import sys

from rig import (SOCKFIT, K, M, flow_id, meminfo, reset, run, sockfit, transfer, wait_for_stall,
                 wait_until)
from rig.monitoring import HOSTILE_CGROUP, HOSTILE_COMM, named, short_flows

SHOWN_CGROUP = '=a"b,c d\\x2de\\ \\x1b[2J\\xffé<script>\\'


def once(target, *arguments):
    return sockfit("watch", target, "--once", *arguments, check=True, errors="strict").stdout


def flow_ids(target, *arguments):
    records = map(json.loads, once(target, *arguments).splitlines())
    return {record["flow_id"] for record in records if record["type"] == "flow"}


def test_csv_has_one_header_flow_and_close_rows_and_inert_names(lab, target):
    host = lab.host()
    agent = lab.agent("watch", target, "-o", "csv", wait=False)
    wait_until(lambda: agent.lines)
    with named(HOSTILE_COMM):
        connection = lab.connect(host.within(target.child(HOSTILE_CGROUP)), host)
    connection.client.sendall(b"x" * 1000)
    wait_until(lambda: len(agent.lines) > 2)
    reset(connection.client)
    wait_until(lambda: b",close," in agent.lines[-1])
    assert agent.stop() == 0

    header, *rows = csv.reader((line.decode() for line in agent.lines), strict=True)
    *flows, close = (dict(zip(header, row, strict=True)) for row in rows)
    assert {(flow["type"], flow["close_reason"]) for flow in flows} == {("flow", "")}
    assert (close["sent_bytes"], close["close_reason"], close["rule"]) == ("1000", "reset", "")
    assert close["cgroup"] == f"{target.name}/{SHOWN_CGROUP}"
    assert close["comm"] == "'=1+1,\"\\x0a\\x1b\\ \\xe2\\x82"


def test_jq_and_a_terminal_get_hostile_names_as_text(lab, target):
    host = lab.host()
    lab.connect(host.within(target.child(HOSTILE_CGROUP)), host)
    name = f"{target.name}/{SHOWN_CGROUP}"
    for grouping in [], ["--by", "cgroup"]:
        parsed = run("jq", "-r", ".cgroup // empty", input=once(target, *grouping)).stdout
        assert parsed == name.replace("\\x1b", "\x1b") + "\n"
        assert once(target, "-o", "table", *grouping).replace("\n", "").isprintable()
        assert name in once(target, "-o", "table", "--fields", "cgroup", *grouping).splitlines()


def test_filters_choose_flows_by_port_verdict_and_activity(lab, target):
    host = lab.host()
    idle, stuck = (lab.connect(host.within(target), host, port=port) for port in (8001, 8002))
    transfer(idle.client, idle.server, 64 * K)
    lab.sender(stuck.client)
    wait_for_stall(stuck.client)
    idle_id, stuck_id = flow_id(idle.client), flow_id(stuck.client)
    assert flow_ids(target, "--port", "8000-8002") == {idle_id, stuck_id}
    assert flow_ids(target, "--port", "8001") == {idle_id}
    assert flow_ids(target, "--active") == {stuck_id}
    assert flow_ids(target, "--why", "zero-window,peer-window") == {stuck_id}
    assert flow_ids(target, "--why", "idle") == {idle_id}
    assert flow_ids(target, "--active", "--port", "8001") == set()
    assert once(target, "-o", "csv", "--fields", "remote_port,role", "--active") == (
        "remote_port,role\n8002,client\n")
    assert once(target, "-o", "none") == ""


def test_summaries_by_cgroup_keep_closed_flows_and_never_go_backwards(lab, target):
    host = lab.host()
    busy, full = target.child("busy"), target.child("full")
    agent = lab.agent("watch", target, "--by", "cgroup", "--port", "1")
    unread = lab.connect(host, host.within(full))
    unread.client.sendall(b"x" * 20 * K)
    connection = lab.connect(host.within(busy), host)
    transfer(connection.client, connection.server, M)
    agent.wait_for(type="summary", cgroup=busy.name, flows=1, acked_bytes=M + 1)
    reset(connection.client)
    short_flows(host.within(busy), host.listen(), 100, b"x" * 1000)

    last = agent.wait_for(type="summary", cgroup=busy.name, closes=101, flows=0)
    assert (last["opens"], last["sent_bytes"] - last["retrans_bytes"]) == (101, M + 100_000)
    history = agent.select(type="summary", cgroup=busy.name)
    for counter in "opens", "closes", "sent_bytes", "acked_bytes":
        values = [summary[counter] for summary in history]
        assert values == sorted(values)
    assert any(summary["tx_bytes_per_s"] and summary["srtt_p99_us"] for summary in history)
    holder = agent.wait_for(type="summary", cgroup=full.name, since=agent.next_round())
    assert holder["recv_queue_bytes"] == 20 * K
    assert holder["mem_bytes"] >= holder["recv_mem_bytes"] == meminfo(unread.server).rmem_alloc
    assert {record["type"] for record in agent.records} == {"status", "summary"}


def test_the_totals_of_a_command_outlast_a_time_without_flows(lab, target):
    twice = ("import socket, time\n"
             "with socket.create_server(('127.0.0.1', 0)) as server:\n"
             "    for pause in 1.5, 0:\n"
             "        with socket.create_connection(server.getsockname()), server.accept()[0]:\n"
             "            pass\n"
             "        time.sleep(pause)\n")
    result = lab.host().within(target).run(SOCKFIT, "watch", "--by", "cgroup", "-i", "100ms", "--",
                                           sys.executable, "-c", twice)
    records = map(json.loads, result.stdout.splitlines())
    assert [record["opens"] for record in records if record["type"] == "summary"][-1] == 4


def test_summaries_by_rule_count_flows_by_status(lab, target, tmp_path):
    config = tmp_path / "rules.conf"
    config.write_text("[rule bulk]\nremote_port = 8001\nmss = 8192\n")
    host = lab.host()
    agent = lab.agent("run", target, "-c", config, "--by", "rule")
    listener = host.listen(port=8001)
    for chosen in listener, listener, None:
        lab.connect(host.within(target), host, listener=chosen)
    agent.wait_for(type="summary", rule="bulk", flows=2, mss_aligned_flows=2, tx_idle_flows=2)
    assert "cgroup" not in agent.wait_for(type="summary", rule=None, flows=1, mss_off_flows=1)


def test_sighup_starts_a_new_csv_file_and_no_close_is_lost(lab, target, tmp_path):
    host = lab.host()
    current, rotated = tmp_path / "flows.csv", tmp_path / "flows.csv.1"
    agent = lab.agent("watch", target, "-o", "csv", "--fields", "type,flow_id", "--output-file",
                      current, wait=False)
    wait_until(lambda: current.exists() and current.read_text())
    short_flows(host.within(target), host.listen(), 100)
    current.rename(rotated)
    agent.process.send_signal(signal.SIGHUP)
    wait_until(current.exists)
    short_flows(host.within(target), host.listen(), 100)
    assert agent.stop() == 0
    old, new = (list(csv.reader(path.read_text().splitlines())) for path in (rotated, current))
    assert old[0] == new[0] == ["type", "flow_id"]
    closes = [identity for kind, identity in old + new if kind == "close"]
    assert len(closes) == len(set(closes)) == 200
    assert len(new) > 100 and not agent.lines
