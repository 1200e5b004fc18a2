"""What `make install` and `make deb` produce. Nothing here installs or starts anything."""
import functools
import os
import pty
import re
import select
import subprocess

import pytest

from support.common import BUILD, ROOT, Case, make, run

pytestmark = pytest.mark.slow

DEB = BUILD / "packaging/dwell.deb"
CONFIG = ROOT / "packaging/dwell.conf"
PREFIX = "/opt/tools"
# On systemd's scale from 0 to 100, where a service with no hardening has 96.
MAX_EXPOSURE = 40


@functools.cache
def help_of(*command):
    return run(BUILD / "dwell", *command, "--help").stdout


def commands():
    return re.findall(r"^  (\w\S*) ", help_of(), re.M)


def options(command):
    """Each option's help, with the name of its value."""
    return dict(re.findall(r"^  (?:-\w,|   ) --(\S+) (.*)", help_of(command), re.M))


def make_into(target, destination):
    make(target, f"PREFIX={PREFIX}", f"DESTDIR={destination}", umask=0o077)


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


class Shell:
    """An interactive shell on a terminal."""

    def __init__(self, command, setup, folder, path):
        self.terminal, other_end = pty.openpty()
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *command], stdin=other_end, stdout=other_end, stderr=other_end,
            cwd=folder, env={"PATH": path, "HOME": str(folder), "TERM": "dumb"})
        os.close(other_end)
        self.type(f"show() {{ printf '<%s>\\n' \"<$*>\"; }}; PS1='%% '; {setup}; show\n")

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.terminal)

    def type(self, keys):
        os.write(self.terminal, keys.encode())
        self.screen = ""
        while not (found := re.search(r"<<(.*)>>\r\n(?s:.*)% ", self.screen)):
            if not select.select([self.terminal], [], [], 60)[0]:
                raise AssertionError(f"no prompt after {self.screen!r}")
            self.screen += os.read(self.terminal, 4096).decode()
        return found[1]

    def complete(self, line):
        """The line after a Tab."""
        return self.type(f"{line}\t\x01show \n")


class TestConfig(Case):
    def test_it_names_every_key_and_sets_none(self):
        text = CONFIG.read_text()
        assert set(re.findall(r"^#([\w-]+) = ", text, re.M)) == set(options("serve")) - {"config"}
        assert re.findall(r"^[^#\n].*", text, re.M) == []

    def test_it_shows_the_true_defaults(self):
        shown = dict(re.findall(r"^#([\w-]+) = (.*)", CONFIG.read_text(), re.M))
        defaults = {name: found[1] for name, text in options("serve").items()
                    if name in shown and (found := re.search(r"\(default (\S+)\)", text))}
        assert "frequency" in defaults
        assert {name: shown[name] for name in defaults} == defaults


class TestInstalled(Case):
    @classmethod
    def setup_class(cls):
        cls.root = cls.scratch()
        cls.prefix = cls.root / PREFIX[1:]
        cls.unit = cls.prefix / "lib/systemd/system/dwell.service"
        make_into("install", cls.root)

    def test_the_files_are_in_place_and_readable(self):
        shared = {f"share/dwell/{part}/{name}" for part in ("grafana", "fleet")
                  for name in files_in(ROOT / "packaging" / part)}
        assert {"bin/dwell", "lib/sysusers.d/dwell.conf", "share/doc/dwell/LICENSE",
                "share/doc/dwell/docs/install.md", *shared} <= files_in(self.prefix)
        assert (self.root / "etc/dwell/dwell.conf").read_text() == CONFIG.read_text()
        assert f"ExecStart={PREFIX}/bin/dwell serve\n" in self.unit.read_text()
        for path in self.root.rglob("*"):
            is_program = path.parent.name == "bin"
            assert (path.stat().st_mode & 0o7777 ==
                    (0o755 if path.is_dir() or is_program else 0o644)), path

    def test_uninstall_leaves_only_a_changed_config(self):
        root = self.scratch() / "with space"
        make_into("install", root)
        make_into("uninstall", root)
        assert files_in(root) == set()

        config = root / "etc/dwell/dwell.conf"
        config.parent.mkdir()
        config.write_text("frequency = 19\n")
        make_into("install", root)
        make_into("uninstall", root)
        assert files_in(root) == {"etc/dwell/dwell.conf"}
        assert config.read_text() == "frequency = 19\n"

    def test_systemd_finds_the_unit_sound_and_hardened(self):
        unit = self.scratch() / "dwell.service"
        unit.write_text(self.unit.read_text().replace(PREFIX, str(self.prefix)))
        done = run("systemd-analyze", "verify", "--recursive-errors=no", unit,
                   env={**os.environ, "MANPATH": str(self.prefix / "share/man")})
        assert done.stdout + done.stderr == ""
        done = run("systemd-analyze", "security", "--offline=yes", f"--threshold={MAX_EXPOSURE}",
                   unit, check=False)
        assert done.returncode == 0, done.stdout + done.stderr

    def test_the_man_page_has_every_command_and_option(self):
        done = run("man", "--warnings=w", "--local-file", self.prefix / "share/man/man1/dwell.1",
                   env={**os.environ, "MANWIDTH": "400", "LC_ALL": "C.UTF-8"})
        assert done.stderr == ""
        assert not re.search("@[A-Z]+@", done.stdout)
        parts = re.split(r"^   dwell (\S+)$", done.stdout, flags=re.M)
        sections = dict(zip(parts[1::2], parts[2::2]))
        assert list(sections) == commands()
        assert {"serve", "record", "rank"} <= set(sections)
        for command, section in sections.items():
            for name, text in options(command).items():
                assert "".join(f"--{name}{text}".split()) in "".join(section.split())

    def check_completion(self, command, setup):
        folder = self.scratch()
        (folder / "night.dwell").touch()
        (folder / "nightly").mkdir()
        shell = Shell(command, setup, folder, f"{self.prefix}/bin:/usr/bin:/bin")
        self.add_cleanup(shell.close)
        for line, ending in (("dwell doc", "tor"), ("dwell help thr", "eads"),
                             ("dwell --ver", "sion"), ("dwell rank night.", "dwell"),
                             ("dwell rank --metric ru", "nnable"), ("dwell rank --metric=w", "all"),
                             ("dwell export --format fo", "lded"), ("dwell rank --comm night.", ""),
                             ("dwell export -o night.", "dwell"), ("dwell serve night.", ""),
                             ("dwell serve --state-dir ni", "ghtly"), ("dwell top --bott", ""),
                             ("dwell record -F 99 -- sha256s", "um"), ("dwell nothing --j", ""),
                             ("dwell record -- dwell ra", "nk")):
            assert shell.complete(line).rstrip("/") == line + ending, shell.screen
            assert not re.search("_dwell|_arguments|bash:", shell.screen)
        every = {name: command for command in commands() for name in options(command)}
        for name, command in every.items():
            fitting = [word for word in (*options(command), "help") if word.startswith(name[:-1])]
            assert (shell.complete(f"dwell {command} --{name[:-1]}").rstrip("=") ==
                    f"dwell {command} --{os.path.commonprefix(fitting)}"), shell.screen

    def test_bash_completes(self):
        self.check_completion(["bash", "--norc"],
                              f"XDG_DATA_DIRS={self.prefix}/share;"
                              ". /usr/share/bash-completion/bash_completion")

    def test_zsh_completes(self):
        self.check_completion(["zsh", "--no-rcs"],
                              f"fpath+=({self.prefix}/share/zsh/site-functions); bindkey -e;"
                              "unsetopt auto_list list_ambiguous;"
                              "autoload compinit; compinit -u -D")


class TestPackage(Case):
    def test_lintian_has_no_warning(self):
        done = run("lintian", "--fail-on=error,warning,pedantic,override", "--pedantic",
                   "--show-overrides", DEB, check=False)
        assert (done.returncode, done.stdout) == (0, ""), done.stderr

    def test_it_has_the_programs_version_and_completions_where_debian_looks(self):
        version = run("dpkg-deb", "--field", DEB, "Version").stdout
        assert f"dwell {version}" == run(BUILD / "dwell", "--version").stdout
        listing = run("dpkg-deb", "--contents", DEB).stdout
        for path in ("bash-completion/completions/dwell", "zsh/vendor-completions/_dwell"):
            assert f" ./usr/share/{path}\n" in listing
