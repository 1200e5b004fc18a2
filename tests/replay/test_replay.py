"""The guest's raw records, through the real pipeline and commands under the sanitizers."""
import json
import random
import re

from common import (BUILD, MS, OUT, ROOT, TestCase, dwell, folded, functions, has_chain, report,
                    run)

REPORTS = ("rank", "tree", "top", "threads", "syscalls", "labels")


class Replayed(TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = cls.scratch()
        cls.path = cls.folder / "replayed.dwell"
        run(BUILD / "tests/replay", OUT / "raw", cls.path)


class Stacks(Replayed):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.stacks = {metric: folded(cls.path, "--comm", "stacks", "--metric", metric)
                      for metric in ("cpu", "blocked")}

    def assert_chain(self, *chain, root="main"):
        """Every stack through the chain's last two functions has all of it, on and off CPU."""
        for stacks in self.stacks.values():
            found = stacks.through(*chain[-2:])
            self.assertGreater(found.total(), 50 * MS)
            self.assertEqual(found.where(lambda s: root in s and has_chain(s, *chain)), found)

    def test_two_thousand_frames_are_all_there(self):
        for stacks in self.stacks.values():
            deep = stacks.through("main", "deep", "work")
            self.assertGreater(deep.total(), 50 * MS)
            self.assertEqual({stack.count("recurse") for stack in deep}, {2000})

    def test_a_stack_that_is_too_large_keeps_its_leaf_under_one_root(self):
        cut = self.stacks["blocked"].through("recurse", "work").where(lambda s: "deep" not in s)
        self.assertGreater(cut.total(), 100 * MS)
        self.assertEqual({stack[1] for stack in cut}, {"[truncated]"})
        notes = report("rank", self.path, "--comm", "stacks")["quality"]["notes"]
        self.assertIn("too large to copy whole", " ".join(notes))

    def test_large_frames_with_untouched_pages(self):
        self.assert_chain("main", "large_frame", "large_frame", "large_frame", "work")

    def test_a_frameless_leaf_keeps_its_caller(self):
        leaves = self.stacks["cpu"].through("frameless_leaf")
        self.assertGreater(leaves.total(), 200 * MS)
        self.assertEqual(leaves.where(lambda s: has_chain(s, "work", "frameless_leaf")), leaves)

    def test_signal_handlers_lead_to_the_code_they_interrupted(self):
        for stacks in self.stacks.values():
            handled = stacks.through("handler")
            callers = [handled.through("main", name).total()
                       for name in ("on_same_stack", "on_alternate_stack")]
            self.assertGreater(min(callers), 50 * MS)
            self.assertEqual(sum(callers), handled.total())

    def test_the_vdso_is_unwound(self):
        rows = report("top", self.path, "--comm", "stacks", "--metric", "cpu")["functions"]
        self.assertGreater(sum(row["own"] for row in rows if row["module"] == "[vdso]"), 20 * MS)
        self.assertEqual(self.stacks["cpu"].through("[truncated]"),
                         self.stacks["cpu"].through("[truncated]", "recurse"))

    def test_a_call_that_ends_its_function(self):
        self.assert_chain("main", "ends_in_a_call", "never_returns", "work")

    def test_a_thread_reaches_its_start(self):
        found = self.stacks["cpu"].through("in_thread", "work")
        self.assertGreater(found.total(), 50 * MS)
        self.assertEqual({stack.index("in_thread") for stack in found}, {3})

    def test_inlined_frames_have_their_lines(self):
        self.assert_chain("main", "with_inlining", "inlined_outer", "inlined_inner", "work")
        source = ROOT / "tests/workloads/stacks.c"
        lines = source.read_text().splitlines()
        nodes = report("tree", self.path, "--comm", "stacks", "--limit", 100000)["nodes"]
        for name in ("with_inlining", "inlined_outer", "inlined_inner"):
            node, = [node for node in nodes if node["function"] == name]
            self.assertEqual(node["file"], str(source))
            self.assertIn(f"the line in {name}", lines[node["line"] - 1])

    def test_cpp_is_demangled(self):
        first = report("rank", self.path, "--comm", "shapes", "--metric", "cpu")["paths"][0]
        self.assertTrue(has_chain(tuple(functions(first["frames"])), "main",
                                  "geometry::Mesh<double>::smooth"), first["frames"])

    def test_kernel_and_module_frames_are_named_and_ours_are_gone(self):
        rows = report("top", self.path, "--idle", "--metric", "offcpu")["functions"]
        self.assertIn(("p9_client_rpc", "[9pnet]"),
                      [(row["function"], row["module"]) for row in rows])
        hooks = folded(self.path, "--metric", "blocked").where(
            lambda stack: stack[-1].startswith(("bpf_", "__bpf", "[kernel]", "__schedule")))
        self.assertEqual(hooks, {})

    def test_replay_gives_what_the_guest_gave(self):
        def accounts(path):
            return [(thread["id"], thread["cpu_ns"], thread["blocked_ns"], thread["exit_status"])
                    for thread in report("threads", path)["threads"]]

        live = OUT / "raw/live.dwell"
        self.assertEqual(accounts(self.path), accounts(live))
        self.assertEqual(folded(self.path).through("work").total(),
                         folded(live).through("work").total())


class Commands(Replayed):
    def test_every_report_has_the_common_fields_and_fits_the_page(self):
        for name in REPORTS:
            answer = report(name, self.path)
            self.assertLessEqual({"start", "end", "gaps", "resolution"}, set(answer["window"]))
            self.assertEqual((answer["scope"], answer["unit"]), ("all", "nanoseconds"))
            self.assertLessEqual({"samples", "lost", "complete_stacks", "named_frames",
                                  "idle_hidden_ns", "notes"}, set(answer["quality"]))
        for arguments in (("rank",), ("rank", "--estimate", "aggressive"), ("top",), ("threads",),
                          ("rank", "--metric", "spawn"), ("tree", "--bottom-up"), ("syscalls",)):
            lines = dwell(*arguments, self.path).stdout.splitlines()
            self.assertGreater(len(lines), 8)
            self.assertLessEqual(max(map(len, lines)), 120, arguments)

    def test_pprof_and_folded_agree_with_the_report(self):
        for metric in ("cpu", "offcpu", "wall", "syscall", "spawn"):
            path = self.folder / f"{metric}.pb.gz"
            dwell("export", self.path, "--format", "pprof", "--metric", metric, "-o", path)
            top = run("go", "tool", "pprof", "-top", "-nodecount=1",
                      *(() if metric == "spawn" else ("-unit=ns",)), path)
            total = report("top", self.path, "--metric", metric, "--idle")["total"]
            self.assertEqual(top.stderr, "")
            self.assertEqual(int(re.search(r"of (\d+)(ns)? total", top.stdout)[1]), total)
            self.assertEqual(folded(self.path, "--metric", metric).total(), total)

    def test_speedscope_agrees_with_the_report(self):
        bundles = list(BUILD.glob("speedscope/package/dist/release/speedscope-*.js"))
        if not bundles:
            self.skipTest("speedscope comes from npm")
        exports = {self.folder / f"{metric}.{form}": (metric, form)
                   for metric in ("cpu", "offcpu", "spawn")
                   for form in ("pprof", "folded", "speedscope")}
        for path, (metric, form) in exports.items():
            dwell("export", self.path, "--format", form, "--metric", metric, "-o", path)
        # It recurses once for each frame, and some stacks here have thousands.
        lines = run("node", "--stack-size=5000", ROOT / "tests/replay/speedscope.js", *bundles,
                    *exports).stdout
        for (metric, form), read in zip(exports.values(), map(json.loads, lines.splitlines()),
                                        strict=True):
            self.assertEqual(read["total"], folded(self.path, "--metric", metric).total(), form)
            self.assertIn("main", read["functions"])

    def test_wrong_calls(self):
        for arguments, words in [
            (("renk",), 'no command "renk"'),
            (("rank", "--metric", "heat"), '--metric: "heat" is not one of: wall'),
            (("rank", "--bottom-up"), "no option --bottom-up"),
            (("rank", "--since"), "--since needs a value"),
            (("rank", "--since", "yesterday"), "is not a time"),
            (("rank", "--children"), "needs a pid"),
            (("rank", self.path, "--seconds", 5), "for a recording use --since"),
            (("rank", self.path, self.path), "one SOURCE too many"),
            (("export", self.path), "choose --format"),
            (("export", self.path, "--format", "folded", "-o", self.path), "recording itself"),
        ]:
            self.assert_refused(dwell(*arguments, check=False), 2, words)

    def test_a_window_outside_the_recording_says_what_it_covers(self):
        self.assertIn("replayed.dwell covers", dwell("rank", self.path, "--until", "20000d").stdout)

    def test_files_that_are_no_recordings(self):
        (self.folder / "empty").write_bytes(b"")
        (self.folder / "half").write_bytes(self.path.read_bytes()[:20000])
        for path, words in [(self.folder / "absent", "No such file"),
                            (self.folder, "Is a directory"),
                            (self.folder / "empty", "is empty"), (self.folder / "half", "damaged"),
                            (ROOT / "LICENSE", "neither a folded stack")]:
            self.assert_refused(dwell("rank", path, check=False), 1, str(path), words)

    def test_a_damaged_file_gives_a_message_or_an_answer_but_no_crash(self):
        chance = random.Random(1)
        original = self.path.read_bytes()
        refusals = 0
        for _ in range(25):
            damaged = bytearray(original)
            at = chance.randrange(len(damaged))
            damaged[at:at + 64] = chance.randbytes(64)
            (self.folder / "damaged").write_bytes(damaged)
            done = dwell("top", self.folder / "damaged", "--json", "--limit", 1, check=False)
            if done.returncode:
                self.assert_refused(done, 1, "damaged")
                refusals += 1
            else:
                self.assertIn("quality", json.loads(done.stdout))
        self.assertGreater(refusals, 5)
