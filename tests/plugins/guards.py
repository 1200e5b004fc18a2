"""Keeps BPF out of this machine's kernel, and fails a test that hangs or upsets its guest's."""
import os
import re
import signal
import sys

import pytest

from support.common import IN_GUEST

LOADS_BPF = re.compile(r"\b(dwell(-tsan)?|tap \S+) (serve(?!.* --no-capture)|record|zoom|doctor)\b"
                       r"(?!.* --help)")
KERNEL_TROUBLE = re.compile(r"BUG:|WARNING:|Oops|soft lockup|hard LOCKUP|detected stall")
TEST_SECONDS = 1800


def refuse_to_load_bpf(event, arguments):
    if event == "subprocess.Popen" and LOADS_BPF.search(" ".join(map(os.fsdecode, arguments[1]))):
        pytest.fail(f"{arguments[1]} would load BPF here; the test needs the marker `guest`")


def pytest_configure():
    if not IN_GUEST:
        sys.addaudithook(refuse_to_load_bpf)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if item.get_closest_marker("guest") and not IN_GUEST:
        pytest.fail("this test loads BPF, and runs only in tests/guest")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item):
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail(f"still running after {TEST_SECONDS} s"))
    if not (item.get_closest_marker("long") or item.config.option.usepdb
            or "FUZZ_RUNS" in os.environ):
        signal.alarm(TEST_SECONDS)
    yield
    signal.alarm(0)


@pytest.fixture(scope="session")
def kernel_log(pytestconfig):
    if not (IN_GUEST and pytestconfig.option.batch):
        yield None
        return
    with open(os.open("/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as file:
        yield file


@pytest.fixture(autouse=True)
def kernel_stays_well(kernel_log):
    """The first test also answers for the boot."""
    yield
    records = iter(lambda: kernel_log.read(8192), None) if kernel_log else ()
    text = b"".join(records).decode(errors="replace")
    if trouble := KERNEL_TROUBLE.search(text):
        pytest.fail("the kernel's log has:\n" + text[trouble.start():][:20000], pytrace=False)
