"""The cgroups of a socket-activated service, as systemd lays them out. See also tests/systemd."""
from rig import sockfit, tcp_info, wait_until
from rig.config import Config

RULE = "[rule web]\ncgroup = {}\nmss = 8192\n"
WARNING = "rule web misses the connections that lazy.service accepts"


def test_a_rule_that_misses_the_socket_unit_gets_a_warning_whose_remedy_works(
        lab, target, tmp_path):
    client, server = lab.veth(mtu=9000)
    listener = server.within(target.child("lazy.socket")).listen()
    config = Config(tmp_path, RULE.format("lazy.service"))

    def mss():
        return tcp_info(lab.connect(client, server, listener=listener).client).snd_mss

    assert WARNING in sockfit("check", target, "-c", config).stdout
    agent = lab.agent("run", target, "-c", config)
    wait_until(lambda: WARNING in agent.stderr, "the warning")
    assert mss() == 8948
    sockfit("reload", target, check=True)
    wait_until(lambda: agent.stderr.count(WARNING) == 2, "the warning after a reload")

    config.write(RULE.format("lazy.service, lazy.socket"))
    assert "misses" not in sockfit("check", target, "-c", config).stdout
    sockfit("reload", target, check=True)
    assert mss() == 8192
