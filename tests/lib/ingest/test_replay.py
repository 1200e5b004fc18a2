"""The guest's raw records, through the real pipeline and commands under the sanitizers."""
import json
import random
import re

import pytest

from support.common import BUILD, OUT, ROOT, Case, dwell, folded, functions, has_chain, report, run
from support.hard_stacks import HardStacks

REPORTS = ("rank", "tree", "top", "threads", "syscalls", "labels")


@pytest.mark.reads("raw-{kernel}")
class Replayed(Case):
    @pytest.fixture(scope="class", autouse=True)
    def replay(self, kernel):
        cls = type(self)
        cls.raw, cls.folder = OUT / f"raw-{kernel}", cls.scratch()
        if kernel == "latest" and not cls.raw.exists():
            pytest.skip("no guest ran the newest kernel")
        cls.path = cls.folder / "replayed.dwell"
        run(BUILD / "tests/replay", cls.raw, cls.path)


@pytest.mark.each_kernel
class TestStacks(HardStacks, Replayed):
    def test_the_first_path_has_demangled_cpp(self):
        first = report("rank", self.path, "--comm", "shapes", "--metric", "cpu")["paths"][0]
        assert has_chain(tuple(functions(first["frames"])), "main",
                         "geometry::Mesh<double>::smooth"), first["frames"]

    def test_kernel_and_module_frames_are_named_and_ours_are_gone(self):
        rows = report("top", self.path, "--idle", "--metric", "offcpu")["functions"]
        assert ("p9_client_rpc", "[9pnet]") in [(row["function"], row["module"]) for row in rows]
        hooks = folded(self.path, "--metric", "blocked").where(
            lambda stack: stack[-1].startswith(("bpf_", "__bpf", "[kernel]", "__schedule")))
        assert hooks == {}

    def test_replay_gives_what_the_guest_gave(self):
        def accounts(path):
            return [(thread["id"], thread["cpu_ns"], thread["blocked_ns"], thread["exit_status"])
                    for thread in report("threads", path)["threads"]]

        live = self.raw / "live.dwell"
        assert accounts(self.path) == accounts(live)
        assert folded(self.path).through("work").total() == folded(live).through("work").total()


class TestCommands(Replayed):
    def test_every_report_has_the_common_fields_and_fits_the_page(self):
        for name in REPORTS:
            answer = report(name, self.path)
            assert {"start", "end", "gaps", "resolution"} <= set(answer["window"])
            assert (answer["scope"], answer["unit"]) == ("all", "nanoseconds")
            assert {"samples", "lost", "complete_stacks", "named_frames",
                    "idle_hidden_ns", "notes"} <= set(answer["quality"])
        for arguments in (("rank",), ("rank", "--estimate", "aggressive"), ("top",), ("threads",),
                          ("rank", "--metric", "spawn"), ("tree", "--bottom-up"), ("syscalls",)):
            lines = dwell(*arguments, self.path).stdout.splitlines()
            assert len(lines) > 8
            assert max(map(len, lines)) <= 120, arguments

    def test_pprof_and_folded_agree_with_the_report(self):
        for metric in ("cpu", "offcpu", "wall", "syscall", "spawn"):
            path = self.folder / f"{metric}.pb.gz"
            dwell("export", self.path, "--format", "pprof", "--metric", metric, "-o", path)
            top = run("go", "tool", "pprof", "-top", "-nodecount=1",
                      *(() if metric == "spawn" else ("-unit=ns",)), path)
            total = report("top", self.path, "--metric", metric, "--idle")["total"]
            assert top.stderr == ""
            assert int(re.search(r"of (\d+)(ns)? total", top.stdout)[1]) == total
            assert folded(self.path, "--metric", metric).total() == total

    def test_speedscope_agrees_with_the_report(self):
        bundles = list(BUILD.glob("speedscope/package/dist/release/speedscope-*.js"))
        exports = {self.folder / f"{metric}.{form}": (metric, form)
                   for metric in ("cpu", "offcpu", "spawn")
                   for form in ("pprof", "folded", "speedscope")}
        for path, (metric, form) in exports.items():
            dwell("export", self.path, "--format", form, "--metric", metric, "-o", path)
        # It recurses once for each frame, and some stacks here have thousands.
        lines = run("node", "--stack-size=5000", ROOT / "tests/lib/ingest/speedscope.js", *bundles,
                    *exports).stdout
        for (metric, form), read in zip(exports.values(), map(json.loads, lines.splitlines()),
                                        strict=True):
            assert read["total"] == folded(self.path, "--metric", metric).total(), form
            assert "main" in read["functions"]

    def test_wrong_calls(self):
        for arguments, words in [
            (("renk",), 'no command "renk"'),
            (("rank", self.path, "--metric", "heat"), '--metric: "heat" is not one of: wall'),
            (("rank", "--bottom-up"), "no option --bottom-up"),
            (("rank", "--since"), "--since needs a value"),
            (("rank", "--since", "yesterday"), "is not a time"),
            (("rank", "--children"), "needs a pid"),
            (("rank", self.path, "--seconds", 5), "for a recording use --since"),
            (("rank", self.path, self.path), "one SOURCE too many"),
            (("export", self.path), "choose --format"),
            (("export", self.path, "--format", "folded", "-o", self.path), "also an input"),
        ]:
            self.assert_refused(dwell(*arguments, check=False), 2, words)

    def test_a_window_outside_the_recording_says_what_it_covers(self):
        assert "replayed.dwell covers" in dwell("rank", self.path, "--until", "20000d").stdout

    def test_files_that_are_no_recordings(self):
        (self.folder / "empty").write_bytes(b"")
        (self.folder / "half").write_bytes(self.path.read_bytes()[:3000])
        for path, words in [(self.folder / "absent", "No such file"),
                            (self.folder, "Is a directory"),
                            (self.folder / "empty", "is empty"), (self.folder / "half", "damaged"),
                            (ROOT / "LICENSE", "neither a folded stack")]:
            self.assert_refused(dwell("rank", path, check=False), 1, str(path), words)

    def test_a_damaged_file_gives_a_message_or_an_answer_but_no_crash(self):
        chance = random.Random(1)
        original = self.path.read_bytes()
        whole = report("top", self.path, "--limit", 1)["total"]
        told = 0
        for _ in range(25):
            damaged = bytearray(original)
            at = chance.randrange(len(damaged))
            damaged[at:at + 64] = chance.randbytes(64)
            (self.folder / "damaged").write_bytes(damaged)
            done = dwell("top", self.folder / "damaged", "--json", "--limit", 1, check=False)
            if done.returncode:
                self.assert_refused(done, 1, "damaged")
                told += 1
            elif "damage" in str((answer := json.loads(done.stdout))["quality"]["notes"]):
                told += 1
            else:
                assert answer["total"] == whole
        assert told > 5
