"""Go's pprof and our own, read back; and the formats for viewers."""
import gzip
import json
import re
import shutil
from collections import defaultdict
from decimal import Decimal
from xml.etree import ElementTree

import pytest

from support.common import BUILD, OUT, ROOT, Case, dwell, folded, report, run

KIOSK = OUT / "kiosk.dwell"
SOURCE = ROOT / "tests/workloads/profiled.go"


@pytest.mark.reads("kiosk.dwell")
class TestPprof(Case):
    @classmethod
    def setup_class(cls):
        cls.folder = cls.scratch()
        cls.cpu, cls.heap = cls.folder / "cpu.pb.gz", cls.folder / "heap.pb.gz"
        run(BUILD / "tests/profiled", cls.cpu, cls.heap)

    def test_gos_profiles_have_the_totals_that_its_tool_gives(self):
        for path, metric, unit in ((self.cpu, "cpu", "ns"), (self.heap, "inuse_space", "B"),
                                   (self.heap, "alloc_objects", "")):
            text = run("go", "tool", "pprof", "-top", "-nodefraction=0", "-symbolize=none",
                       f"-sample_index={metric}", f"-unit={unit or 'minimum'}", path).stdout
            theirs = {name: (int(own), int(total)) for own, total, name in re.findall(
                r"(?m)^ *(\d+)[nsB]* +\S+% +\S+% +(\d+)[nsB]* +\S+% +(\S+)", text)}
            ours = report("top", path, "--metric", metric)["functions"]
            assert {row["function"]: (row["own"], row["total"]) for row in ours} == theirs

    def test_a_go_profile_leads_to_its_source_in_another_folder(self):
        shutil.copy(SOURCE, self.folder)
        for path, summary, code in ((self.cpu, "churn mixes bits for a while.", "sum%i"),
                                    (self.heap, "hoard keeps 64 MiB.", "make(")):
            answer = report("explain", path, "--source-root", self.folder)
            assert answer["frames"][answer["culprit"]]["summary"] == summary
            assert code in answer["excerpt"]["text"]

    def test_our_own_comes_back_the_same(self):
        for metric in "wall", "offcpu", "spawn":
            path = self.folder / "ours.pb.gz"
            dwell("export", KIOSK, "--format", "pprof", "--metric", metric, "-o", path)
            assert folded(path) == folded(KIOSK, "--metric", metric)

    def test_idle_waits_can_be_filtered_in_pprof_and_stay_idle_when_read_back(self):
        path, rules = self.folder / "idle.pb.gz", self.folder / "rules"
        rules.write_text("busy syscall=futex\nidle syscall=*sleep\n")
        totals = set()
        for options in (), ("--idle-rules", rules):
            dwell("export", KIOSK, "--format", "pprof", *options, "-o", path)
            ours, again = report("top", KIOSK, *options), report("top", path)
            busy, idle = ours["total"], ours["quality"]["idle_hidden_ns"]
            assert (again["total"], again["quality"]["idle_hidden_ns"]) == (busy, idle)
            for option, total in ("-tagignore=idle=true", busy), ("-tagfocus=idle=true", idle):
                assert f"accounting for {total}ns" in run(
                    "go", "tool", "pprof", "-top", "-nodefraction=0", "-unit=ns", option,
                    path).stdout
            totals.add(busy)
        assert len(totals) == 2

    def test_what_needs_times_says_so(self):
        self.assert_refused(dwell("rank", self.cpu, "--slow", check=False), 2, "only totals")


@pytest.mark.slow
class TestLimits(Case):
    MIB = 1 << 20

    def test_a_large_file_is_refused(self):
        path = self.scratch() / "large.folded"
        with path.open("wb") as file:
            file.truncate(512 * self.MIB + 1)
        self.assert_refused(dwell("top", path, check=False), 1, "is more than 512 MiB")

    def test_a_small_file_that_unpacks_to_too_much_is_refused(self):
        path = self.scratch() / "small.pb.gz"
        path.write_bytes(gzip.compress(bytes(self.MIB)) * 513)
        self.assert_refused(dwell("top", path, check=False), 1, "unpacks to more than 512 MiB")

    def test_input_without_an_end_is_refused(self):
        with open("/dev/zero", "rb") as zeros:
            done = dwell("top", "-", stdin=zeros, check=False)
        self.assert_refused(done, 1, "is more than 512 MiB")


@pytest.mark.reads("kiosk.dwell")
class TestViewers(Case):
    def test_a_trace_has_nested_calls_states_and_whole_arrows(self):
        text = dwell("export", KIOSK, "--format", "trace").stdout
        events = json.loads(text, parse_float=Decimal)["traceEvents"]
        tracks, arrows = defaultdict(list), defaultdict(dict)
        for event in events:
            if event["ph"] == "X":
                tracks[event["pid"], event["tid"]].append(event)
            elif event["ph"] in "sf":
                arrows[event["id"]][event["ph"]] = event
        for slices in tracks.values():
            ends = []
            for each in sorted(slices, key=lambda event: (event["ts"], -event["dur"])):
                ends = [end for end in ends if end > each["ts"]] + [each["ts"] + each["dur"]]
                assert ends[-1] == min(ends), each
        names = {event["name"] for slices in tracks.values() for event in slices}
        assert {"handle_order", "sync_ledger", "running", "blocked"} <= names
        assert arrows
        for arrow in arrows.values():
            assert arrow["s"]["ts"] <= arrow["f"]["ts"]
            for end in arrow.values():
                assert any(each["ts"] <= end["ts"] <= each["ts"] + each["dur"]
                           for each in tracks[end["pid"], end["tid"]]), end

    def test_graphviz_draws_the_call_graph_and_names_stay_text(self):
        drawn = run("dot", "-Tsvg", input=dwell("export", KIOSK, "--format", "dot").stdout)
        assert drawn.stderr == ""
        texts = [each.text for each in ElementTree.fromstring(drawn.stdout).findall(".//{*}text")]
        assert "handle_order" in texts
        assert any(text.startswith("<img src=x") for text in texts)
