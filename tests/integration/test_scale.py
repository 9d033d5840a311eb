"""With more flows than the agent can keep up with, it counts what it drops and harms nothing."""
import signal

from bench.agents import Tally
from bench.loads import Load, crowd
from rig import M, reset, sockfit, transfer, wait_until


def test_every_close_of_a_crowd_is_written(lab, target):
    tally = Tally(lab, "watch", target, interval="200ms")
    held = crowd(lab.host().within(target), 6000)
    tally.wait_for(lambda status: status["flows"] == 6000)
    held.end()
    tally.wait_for(lambda status: status["flows"] == 0)
    assert tally.agent.stop() == 0
    wait_until(lambda: tally.closes == 6000, lambda: f"6000 closes, not {tally.closes}")
    assert tally.status["lost_closes"] == 0


def test_closes_written_and_lost_add_up_when_the_agent_cannot_run(lab, target):
    """It is stopped for long enough to overflow the ring, which loses opens as well as closes."""
    tally = Tally(lab, "watch", target, interval="200ms")
    load = Load(lab.host().within(target), "spin", "connections")
    closed = 0
    tally.agent.process.send_signal(signal.SIGSTOP)
    while closed < 50_000:
        closed += 2 * (load.ask(200)["work"] + 1)  # and the load's own standing connection
    tally.agent.process.send_signal(signal.SIGCONT)
    tally.wait_for(lambda status: status["flows"] == 0
                   and tally.closes + status["lost_closes"] >= closed)
    lost = tally.wait_for(lambda status: True)["lost_closes"]
    assert lost > 0
    assert tally.closes + lost == closed


def test_flows_past_the_limit_are_counted_and_unharmed(lab, target):
    near, far = lab.veth()
    agent = lab.agent("run", target, "--max-flows", 5)
    connections = [lab.connect(near.within(target), far) for _ in range(8)]
    agent.wait_for(type="status", flows=5, untracked_flows=3)
    for connection in connections:
        transfer(connection.client, connection.server, M)
    assert len({record["flow_id"] for record in agent.select(type="flow")}) == 5

    for connection in connections:
        reset(connection.client)
    status = agent.wait_for(since=agent.next_round(), type="status", flows=0, untracked_flows=0)
    assert len(agent.select(type="close")) + status["lost_closes"] == 8
    agent.flow(lab.connect(near.within(target), far).client)


def test_rounds_that_overrun_are_skipped_and_counted(lab, target, tmp_path):
    config = tmp_path / "rules.conf"
    config.write_text("[rule all]\nmss = auto\n")
    crowd(lab.host().within(target), 20_000)
    tally = Tally(lab, "run", target, "--config", config, interval="10ms")
    tally.wait_for(lambda status: status["flows"] == 20_000 and status["skipped_samples"] > 0)
    sockfit("reload", target, check=True)
    assert tally.agent.stop() == 0
