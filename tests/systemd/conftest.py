"""The guest is slow, so a failure is shown at once and not only at the end."""


def pytest_runtest_logreport(report):
    if report.failed:
        print(f"\n{report.longreprtext}", flush=True)
