"""What sockfit says about itself."""
import re

import pytest

from rig import sockfit


def test_version():
    assert re.match(r"sockfit \d+\.\d+\.\d+", sockfit("--version", check=True).stdout)


def test_help_lists_verbs_that_each_have_help_of_their_own():
    overview = sockfit("--help", check=True).stdout
    for verb in "run watch top check explain status reload release report fields".split():
        assert re.search(rf"^\s+{verb}\s", overview, re.MULTILINE)
        assert f"sockfit {verb}" in sockfit(verb, "--help", check=True).stdout


@pytest.mark.parametrize("arguments", [(), ("frobnicate",)], ids=["none", "unknown"])
def test_a_missing_verb_is_a_usage_error(arguments):
    result = sockfit(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert "--help" in result.stderr


def test_the_start_says_what_a_fixed_cap_allows(lab, target):
    agent = lab.agent("run", target, "--send-cap", "1M")
    assert agent.stop() == 0
    for word in target.name, "1M", "1 ms", "20 ms", "180 ms", "5.8":
        assert word in agent.stderr
