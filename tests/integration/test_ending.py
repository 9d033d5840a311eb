"""The ways in which a run ends, and readers that misbehave."""
import fcntl
import json
import os
import signal
import subprocess

import pytest

from rig import (M, attached_programs, flow_id, reset, sockfit, tcp_info, transfer, wait_for_close,
                 wait_until)


def parse(text):
    assert text.endswith("\n"), "the last line is cut short"
    return [json.loads(line) for line in text.splitlines()]


@pytest.fixture
def is_tuned(lab, target):
    """A function: does a listener older than the agent give aligned connections right now?"""
    client, server = lab.veth(mtu=9000)
    listener = server.within(target).listen()

    def probe():
        connection = lab.connect(client, server, listener=listener)
        transfer(connection.client, connection.server, 1000)
        mss = tcp_info(connection.client).snd_mss
        reset(connection.client)
        wait_for_close(connection.server)
        return mss == 8192
    return probe


@pytest.fixture
def pipe():
    """The two ends of a pipe that holds one page, as files."""
    reading, writing = os.pipe()
    fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, 4096)
    with open(reading, "rb") as output, open(writing, "wb") as stdout:
        yield output, stdout


@pytest.mark.kernel
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM], ids=["SIGINT", "SIGTERM"])
def test_a_signal_detaches_undoes_and_writes_the_last_records(lab, target, is_tuned, how):
    agent = lab.agent("run", target, "--interval", "3600")
    assert attached_programs(lab.parent)
    assert is_tuned()
    assert agent.stop(how) == 0

    assert not attached_programs(lab.parent)
    assert not is_tuned()
    assert len(agent.select(type="close")) == 1
    assert (agent.records[-1]["type"], agent.records[-1]["attached"]) == ("status", False)


def test_duration(lab, target, is_tuned):
    agent = lab.agent("run", target, "--duration", "1s")
    assert agent.wait() == 0
    first, *_, last = agent.records
    assert last["type"] == "status"
    assert last["ts_us"] - first["ts_us"] >= 900_000
    assert not attached_programs(lab.parent)
    assert not is_tuned()


@pytest.mark.parametrize("verb", ["run", "watch"])
def test_once_gives_one_round_with_rates(lab, target, verb):
    host = lab.host()
    connection = lab.connect(host.within(target), host)
    lab.sender(connection.client, rate=1 * M)
    lab.reader(connection.server)

    records = parse(sockfit(verb, target, "--once", check=True).stdout)
    [flow] = [record for record in records if record["type"] == "flow"]
    assert flow["flow_id"] == flow_id(connection.client)
    assert flow["tx_bytes_per_s"] > 0
    assert flow["tx_limit"] is not None
    assert records[0]["type"] == records[-1]["type"] == "status"
    assert not attached_programs(lab.parent)


def test_jq_sees_records_while_the_agent_runs(lab, target):
    host = lab.host()
    connection = lab.connect(host.within(target), host)
    jq = host.spawn("jq", "--unbuffered", "-r", "select(.type == \"flow\") | .flow_id",
                    stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    agent = lab.agent("run", target, wait=False, interval=None, stdout=jq.stdin)
    jq.stdin.close()
    assert jq.stdout.readline().strip() == flow_id(connection.client)
    assert agent.process.poll() is None


@pytest.mark.parametrize("verb", ["run", "watch"])
def test_a_closed_pipe_ends_the_run(lab, target, is_tuned, pipe, verb):
    output, stdout = pipe
    agent = lab.agent(verb, target, wait=False, stdout=stdout)
    stdout.close()
    assert json.loads(output.readline())["type"] == "status"
    output.close()

    assert agent.wait() == 0
    assert agent.stderr.count("tuning has ended") == (1 if verb == "run" else 0)
    assert not attached_programs(lab.parent)
    assert not is_tuned()


def test_a_stalled_reader_costs_samples_but_no_closes_and_no_tuning(lab, target, is_tuned, pipe):
    output, stdout = pipe
    host = lab.host().within(target)
    listener = host.listen()
    held = [lab.connect(host, host, listener=listener) for _ in range(50)]
    agent = lab.agent("run", target, "--interval", "10ms", wait=False, stdout=stdout)
    stdout.close()
    wait_until(lambda: "samples skipped" in agent.stderr, "the queue to overflow")
    assert is_tuned()
    closed = {flow_id(end) for each in held for end in (each.client, each.server)}
    for connection in held:
        reset(connection.client)

    for line in output:
        record = json.loads(line)
        if record["type"] == "close":
            closed.discard(record["flow_id"])
        elif record["type"] == "status" and record["flows"] == 0:
            break
    assert not closed
    assert record["skipped_samples"] > 0
    assert record["lost_closes"] == 0
    assert agent.process.poll() is None


def test_blocked_stdout_and_stderr_do_not_hold_up_the_exit(lab, target, is_tuned, pipe):
    _, stdout = pipe
    stdout.write(bytes(4096))
    stdout.flush()
    agent = lab.agent("run", target, wait=False, stdout=stdout, stderr=stdout)
    wait_until(is_tuned, "tuning to start")
    agent.process.terminate()
    assert agent.wait(timeout=10) == 0
    assert not attached_programs(lab.parent)
    assert not is_tuned()


def test_output_file_is_appended_to_and_reopened_on_sighup(lab, target, tmp_path):
    log, rotated = tmp_path / "flows.json", tmp_path / "flows.json.1"
    log.write_text('{"type": "earlier"}\n')
    agent = lab.agent("run", target, "--output-file", log, wait=False)
    wait_until(lambda: "status" in log.read_text(), "the first record")
    log.rename(rotated)
    agent.process.send_signal(signal.SIGHUP)
    wait_until(lambda: log.exists() and log.read_text(), "a record in the new file")

    assert agent.stop() == 0
    assert agent.lines == []
    assert [record["type"] for record in parse(rotated.read_text())][:2] == ["earlier", "status"]
    assert parse(log.read_text())[-1]["attached"] is False
