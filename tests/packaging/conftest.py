"""`make check-packaging` builds the package and the static program, and then runs these tests."""
from integration.conftest import lab, target  # noqa: F401
