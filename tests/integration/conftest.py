import os

import pytest

from rig import Lab


@pytest.fixture
def lab():
    """Makes cgroups, namespaces, links, traffic and agents, and removes them afterwards."""
    if os.geteuid():
        pytest.skip("needs root, to make cgroups and network namespaces")
    with Lab() as made:
        yield made


@pytest.fixture
def target(lab):
    """An empty cgroup inside the lab's own parent."""
    return lab.cgroup("target")


@pytest.fixture
def outside(lab):
    """A sibling of the target: sockfit's programs run for it, and must leave it alone."""
    return lab.cgroup("outside")
