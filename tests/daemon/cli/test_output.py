"""No command's output destroys one of its inputs, or an existing file when it fails."""
import os
import resource
import signal
import subprocess

from support.common import DWELL, Case, dwell

STACKS = "main;parse 70\nmain;draw 30\n"
SORTED = "main;draw 30\nmain;parse 70\n"


def allow_ten_bytes():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))


class TestOutputs(Case):
    def setup_method(self):
        self.folder = self.scratch()
        self.source, self.old = self.folder / "in.folded", self.folder / "old"
        self.source.write_text(STACKS)
        self.old.write_text("# precious\n")
        self.link = self.folder / "link"
        self.link.symlink_to(self.old)

    def export(self, source, output, *options, **keywords):
        return dwell("export", source, "--format", "folded", "-o", output, *options, check=False,
                     **keywords)

    def test_the_source_is_spared_under_any_name(self):
        (self.folder / "soft").symlink_to(self.source)
        os.link(self.source, self.folder / "hard")
        for source in self.source, "-", "/dev/stdin", self.folder / "soft":
            for output in self.source, self.folder / "soft", self.folder / "hard":
                with self.source.open() as file:
                    self.assert_refused(self.export(source, output, stdin=file), 2, "also an input")
                assert output.read_text() == STACKS

    def test_files_that_options_name_are_spared(self):
        for option in "--idle-rules", "--token-file", "--tls-ca":
            self.assert_refused(self.export(self.source, self.link, option, self.old), 2,
                                "also an input")
        assert self.old.read_text() == "# precious\n"

    def test_standard_output_is_not_appended_to_an_input(self):
        self.old.write_text(STACKS)
        for words in (["export", self.source, "--format", "dot"], ["top", self.source],
                      ["diff", self.source, self.old]):
            with self.source.open("a") as file:
                done = subprocess.run([DWELL, *words], stdout=file, stderr=subprocess.PIPE)
            assert (done.returncode, self.source.read_text()) == (2, STACKS)

    def test_a_write_that_fails_leaves_the_old_file(self):
        for output in self.old, self.link:
            self.assert_refused(self.export(self.source, output, preexec_fn=allow_ten_bytes), 1,
                                "cannot write")
            assert self.old.read_text() == "# precious\n"
        assert len(list(self.folder.iterdir())) == 3

    def test_a_link_stays_a_link_and_a_file_no_more_readable_than_it_was(self):
        self.old.chmod(0o600)
        assert self.export(self.source, self.link).returncode == 0
        assert self.link.is_symlink()
        assert (self.old.read_text(), self.old.stat().st_mode & 0o777) == (SORTED, 0o600)

    def test_a_recording_is_private_wherever_it_is_written(self):
        for output in self.old, self.link, "-", "/dev/stdout":
            self.old.chmod(0o644)
            with self.old.open("a") as file:
                subprocess.run([DWELL, "export", self.source, "--format", "dwell", "-o", output],
                               stdout=file, check=True)
            assert self.old.stat().st_mode & 0o777 == 0o600, output

    def test_earlier_output_on_a_descriptor_stays(self):
        with self.old.open("a") as file:
            subprocess.run([DWELL, "export", self.source, "--format", "folded", "-o",
                            "/dev/stdout"], stdout=file, check=True)
        assert self.old.read_text() == "# precious\n" + SORTED
