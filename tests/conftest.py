"""The plugins that make pytest run all of dwell's tests, and the fixtures that every test gets."""
from contextlib import ExitStack

import pytest

pytest.register_assert_rewrite("support")
pytest_plugins = ["plugins.markers", "plugins.batches", "plugins.guards", "plugins.c_tests",
                  "plugins.browser_tests", "plugins.kernel_symbols"]


@pytest.fixture(scope="class", autouse=True)
def class_cleanups(request):
    with ExitStack() as stack:
        if request.cls:
            request.cls.class_cleanups = stack
        yield


@pytest.fixture(autouse=True)
def cleanups(request):
    with ExitStack() as stack:
        if request.instance:
            request.instance.cleanups = stack
        yield


def pytest_unconfigure(config):
    """The last line has all three totals, and counts each test once."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if not reporter or not reporter.stats or config.option.collectonly or config.option.batch:
        return
    passed, failed, errors, skipped = ({report.nodeid for report in reporter.stats.get(key, ())}
                                       for key in ("passed", "failed", "error", "skipped"))
    failed |= errors
    reporter.write_line(f"{len(passed - failed)} passed, {len(failed)} failed, "
                        f"{len(skipped - failed)} skipped")
