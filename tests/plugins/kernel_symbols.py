"""Spares each start of dwell in a guest the seconds that an emulated kernel takes to list its
symbols. The first listing is kept, less the lines that dwell would skip. The guests with systemd or
a real clock, and the tests of hidden addresses, read the kernel's own."""
import pytest

from plugins.markers import guest_of
from support.common import IN_GUEST, run
from support.live import keep_kernel_symbols


@pytest.fixture(scope="session", autouse=True)
def kernel_symbols(request):
    guest = IN_GUEST and request.config.option.batch and guest_of(request.session.items[0])
    if guest and guest.instruction_ns and not guest.systemd:
        run("sh", "-c", "LC_ALL=C grep -E ' [tTwW] | _etext$' /proc/kallsyms | "
            "LC_ALL=C grep -vF ' __pfx_' >/run/kallsyms")
        keep_kernel_symbols()
