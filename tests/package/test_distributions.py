"""Building where other distributions differ from Debian 12."""
import os
import shutil

import pytest

from support.common import BUILD, CACHE, ROOT, Case, make, run


class TestDistributions(Case):
    def test_a_bpftool_that_only_complains_is_passed_over(self):
        folder = self.scratch()
        real = folder / "linux-tools/6.8.0-31-generic/bpftool"
        real.parent.mkdir(parents=True)
        real.symlink_to(shutil.which("true"))
        (folder / "bpftool").symlink_to(shutil.which("false"))
        found = run(ROOT / "scripts/find-bpftool",
                    env={"PATH": str(folder), "LINUX_TOOLS": str(folder)}).stdout.strip()
        assert found in (str(real), "/usr/sbin/bpftool")

    def test_the_programs_need_no_symbol_of_the_kernel(self):
        """Its variables have none without CONFIG_KALLSYMS_ALL."""
        for name in ("dwell.o", "zoom.o"):
            symbols = run("readelf", "--wide", "--symbols", BUILD / "bpf" / name).stdout
            assert "LICENSE" in symbols
            assert [line for line in symbols.splitlines() if " UND " in line.rstrip()] == []

    @pytest.mark.long
    def test_it_compiles_with_the_glib_and_curl_of_rhel_9(self):
        old = CACHE / "old-libraries"
        assert "MINOR_VERSION 68" in (old / "lib/glib-2.0/include/glibconfig.h").read_text()
        assert '"7.76.' in (old / "include/curl/curlver.h").read_text()
        includes = [f"-I{old / path}" for path in ("include/glib-2.0", "lib/glib-2.0/include")]
        (only_curl := self.scratch() / "curl").symlink_to(old / "include/curl")
        run("make", "-C", ROOT, f"-j{os.cpu_count()}", f"BUILD={self.scratch()}", "CFLAGS=-O0",
            "WERROR=-Werror", f"CPPFLAGS={' '.join(includes)} -I{only_curl.parent}", timeout=1800)

    @pytest.mark.long
    def test_the_rpm_holds_the_program_and_keeps_its_settings(self):
        make("rpm", "RPM_FLAGS=--nodeps")
        package, = BUILD.glob("dwell-*.rpm")
        files = run("rpm", "-qpl", package).stdout.split()
        assert {"/usr/bin/dwell", "/usr/lib/systemd/system/dwell.service"} <= set(files)
        assert run("rpm", "-qpc", package).stdout.split() == ["/etc/dwell/dwell.conf"]
