"""Other tools' files, made here, through the commands."""
import gzip
import json
import re
import resource

import pytest

from support.common import BUILD, Case, dwell, folded, report, run

DATE_NS = 1_800_000_000 * 10**9
CYCLES = "".join(f"app 7 {time}: 500 cycles:\n\t1 work (/app)\n\t2 main (/app)\n\n"
                 for time in ("80.25", "80.5", "81.0"))


def varint(number):
    number &= (1 << 64) - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields):
    return b"".join(varint(key << 3) + varint(value) if isinstance(value, int) else
                    varint(key << 3 | 2) + varint(len(value)) + value for key, value in fields)


def pprof(names, samples, types=(("cpu", "nanoseconds"),), header=()):
    """A sample is its locations, packed and leaf first, and its values. Names count from 1."""
    words = [word for pair in types for word in pair]
    first = len(names) + 1
    return message(
        *((1, message((1, first + 2 * i), (2, first + 2 * i + 1))) for i in range(len(types))),
        *((2, message((1, stack), (2, b"".join(map(varint, values)))))
          for stack, values in samples),
        *((4, message((1, i), (4, message((1, i))))) for i in range(1, first)),
        *((5, message((1, i), (2, i))) for i in range(1, first)),
        *((6, text.encode()) for text in ["", *names, *words]), *header)


class Files(Case):
    def save(self, data):
        path = self.scratch() / "profile"
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return path


class TestText(Files):
    def test_a_clock_that_counts_since_boot_gives_no_date(self):
        path = self.save(CYCLES)
        answer = report("threads", path)
        assert ([answer["window"][key] for key in ("start", "clock", "has_times")] ==
                ["boot+80.250000000", "boot", True])
        assert [answer["threads"][0][key] for key in ("cpu_ns", "start")] == [None, None]
        assert "From 80.250 s after boot (750 ms)" in dwell("threads", path).stdout
        assert report("top", path, "--since", "boot+80.4")["total"] == 1000
        for words in ["rank", "--json"], ["top", "--since", "1h"], ["export", "--format", "trace"]:
            assert "1970" not in dwell(*words, path).stdout

    def test_a_file_of_totals_says_that_it_has_no_times(self):
        for data, clock in (("a 1\n", None), ("app 7 cycles:\n\t1 work (/app)\n", None),
                            (pprof(["a"], [(b"\1", [5])], header=[(9, DATE_NS)]), "wall")):
            window = report("top", self.save(data))["window"]
            assert (window["has_times"], window["clock"]) == (False, clock)

    def test_the_events_that_are_not_shown_are_named(self):
        path = self.save(CYCLES + CYCLES.replace("cycles", "branch-misses"))
        assert "not shown: branch-misses;" in dwell("rank", path).stdout
        assert "not shown: cycles;" in dwell("top", path, "--metric", "branch-misses").stdout
        copy = self.save("")
        assert ("not shown: branch-misses;" in
                dwell("export", path, "--format", "pprof", "-o", copy).stderr)
        assert "branch-misses" not in dwell("top", copy).stdout
        assert "not shown" not in dwell("top", self.save(CYCLES)).stdout

    def test_fractions_are_shown_and_compared_as_they_were_written(self):
        old, new = self.save("main;a 2\nmain;b 1\n"), self.save("main;a 2.125\nmain;b 0.25\n")
        assert re.search(r" 0\.25 +10\.5% .* b\n", dwell("top", new).stdout)
        for pair, totals in ((old, new), (3000, 2375)), ((new, old), (2375, 3000)):
            answer = report("diff", *pair)
            assert ((answer["unit"], answer["baseline"]["total"], answer["total"]) ==
                    ("1e-3", *totals))

    def test_a_kernel_function_is_not_the_programs_of_that_name(self):
        rows = report("top", self.save("main;poll 7\nmain;wait;poll_[k] 3\n"))["functions"]
        assert [row["own"] for row in rows if row["function"] == "poll"] == [7, 3]

    def test_long_names_that_differ_in_the_middle_never_look_alike(self):
        path = self.save("".join(f"app 7 5.{i}: cycles:\n\t1 {'a' * 300}{i % 3}{'z' * 300}\n\n"
                                 for i in range(4)))
        for command in "top", "tree", "rank":
            lines = dwell(command, path).stdout.splitlines()
            rows = lines[lines.index("") if command == "rank" else 0:]  # past the verdict
            names = [line[line.index("aaa"):] for line in rows if "aaa" in line]
            assert len(set(names)) == 3, names
        events = json.loads(dwell("export", path, "--format", "trace").stdout)["traceEvents"]
        assert len({each["name"] for each in events if "aaa" in each["name"]}) == 3


class TestPprof(Files):
    def test_any_time_and_duration_is_read(self):
        for time, duration, length in ((DATE_NS, DATE_NS + 5000, 5000), (0, DATE_NS, None),
                                       (DATE_NS, -1, None), (-5, 5000, 5000), (2**63 - 1, 0, None)):
            path = self.save(pprof(["a"], [(b"\1", [30])], header=[(9, time), (10, duration)]))
            answer = report("top", path)
            assert (answer["total"], answer["window"]["captured_ns"]) == (30, length)

    def test_sample_types_as_go_takes_them(self):
        for types, values, metric, total, note in (
                ([("wait", "Milliseconds")], [3], "wait", 3_000_000, ""),
                ([("space", "kB")], [3], "space", 3072, ""),
                ([("hits", "count")] * 2, [3, 4], "hits_2", 4, "not shown: hits;"),
                ([("made", "bytes"), ("kept", "bytes")], [3, -4], "made", 3, "kept is left out")):
            answer = report("top", self.save(pprof(["a"], [(b"\1", values)], types)))
            assert (answer["metric"], answer["total"]) == (metric, total)
            assert note in " ".join(answer["quality"]["notes"])

    def test_a_difference_is_refused(self):
        done = dwell("top", self.save(pprof(["a"], [(b"\1", [-3])])), check=False)
        self.assert_refused(done, 1, "negative values")

    def test_symbols_are_demangled(self):
        path = self.save(pprof(["_ZN4cart5totalEi", "_RNvCs1_4cart3run"], [(b"\1\2", [5])]))
        assert folded(path) == {("cart::run", "cart::total"): 5}


@pytest.mark.slow
class TestMemory(Files):
    """The sanitizers cannot start under a limit on address space, so this runs the plain build."""
    COMMANDS = [["rank"], ["top", "--json"], ["tree", "--json"], ["explain"],
                *(["export", "--format", name] for name in ("folded", "pprof", "html"))]

    def within(self, mebibytes, *words):
        return run(BUILD / "dwell", *words, check=False, preexec_fn=lambda: resource.setrlimit(
            resource.RLIMIT_AS, (mebibytes << 20,) * 2))

    def deep_and_wide(self, roots, name="f"):
        return self.save(gzip.compress(pprof(
            [f"{name}{i}" for i in range(roots)],
            [(b"\1" * 4000 + varint(i + 1), [5]) for i in range(roots)])))

    def test_what_would_not_fit_is_refused(self):
        for path, words in ((self.deep_and_wide(1000), "458,752 distinct call paths, the limit"),
                            (self.deep_and_wide(100, "f" * 8000), "bytes of names")):
            self.assert_refused(self.within(2048, "rank", path), 1, words)

    def test_what_is_just_within_the_limit_gets_an_answer(self):
        path = self.deep_and_wide(16)
        for words in *self.COMMANDS, ["diff", path]:
            done = self.within(512, *words, path)
            assert done.returncode == 0, (words, done.stderr)

    def test_a_ranking_of_very_deep_paths_lists_only_as_many_as_fit(self):
        path = self.save("".join(f"r{i}" + "".join(f";f{j}" for j in range(9999)) + " 1\n"
                                 for i in range(12)))
        lines = self.within(2048, "rank", path, "--limit", 12).stdout
        assert "2 more paths" in lines
