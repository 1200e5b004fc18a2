"""Building where other distributions differ from Debian 12."""
import os
import shutil

import pytest

from support.common import BUILD, CACHE, ROOT, Case, make, run


class TestDistributions(Case):
    def test_a_bpftool_that_only_complains_is_passed_over(self):
        folder = self.scratch()
        real, wrapper = folder / "lib/linux-tools/6.8.0-31-generic/bpftool", folder / "sbin/bpftool"
        for path, program in ((real, "true"), (wrapper, "false")):
            path.parent.mkdir(parents=True)
            path.symlink_to(shutil.which(program))
        found = run(ROOT / "scripts/find-bpftool", folder, env={"PATH": str(wrapper.parent)})
        assert found.stdout == f"{real}\n"

    def test_the_programs_need_no_variable_of_the_kernel(self):
        """Those have no symbols without CONFIG_KALLSYMS_ALL."""
        for name in ("dwell.o", "zoom.o"):
            symbols = run("readelf", "--wide", "--symbols", BUILD / "bpf" / name).stdout
            assert "LICENSE" in symbols
            needed = {line.split()[-1] for line in symbols.splitlines() if " UND " in line.rstrip()}
            assert needed <= {"bpf_rdonly_cast"}  # A function.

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
    def test_it_builds_on_debian_13(self):
        source = self.scratch() / "source.tar"
        run("git", "-C", ROOT, "archive", "--prefix=dwell/", "-o", source, "HEAD")
        mirror = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian")
        steps = (f"cd /dwell && scripts/packages install build && make -j{os.cpu_count()} "
                 "BUILD=build WERROR=-Werror && build/dwell rank tests/data/format-1.dwell")
        done = run("mmdebstrap", "--variant=apt", f"--customize-hook=tar-in {source} /",
                   f"--customize-hook=chroot \"$1\" sh -c '{steps}'", "trixie", "/dev/null",
                   mirror.stdout.split()[0], timeout=3600)
        assert "of thread time" in done.stdout + done.stderr

    @pytest.mark.long
    def test_the_rpm_holds_the_program_and_keeps_its_settings(self):
        make("rpm", "RPM_FLAGS=--nodeps")
        package, = BUILD.glob("dwell-*.rpm")
        files = run("rpm", "-qpl", package).stdout.split()
        assert {"/usr/bin/dwell", "/usr/lib/systemd/system/dwell.service"} <= set(files)
        assert run("rpm", "-qpc", package).stdout.split() == ["/etc/dwell/dwell.conf"]
