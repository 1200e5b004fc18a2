"""The cases of docs/source.md, and finding the source."""
import json
import os
import re
import shutil

from support.cases import (CALL_LINE, CASES, FFT, LOOKUP, MIRROR_LINE, SEARCH_LINES, WORDS,
                           SourceTest, culprit, line_of, notes)
from support.common import STATES, dwell, functions, report


def explain(recording, *options, root=CASES):
    return report("explain", recording, "--source-root", root, *options)


class TestTutorial(SourceTest):
    def test_a_sort_and_then_a_linear_search(self):
        answer = explain(LOOKUP)
        assert culprit(answer)["function"] == "find_item"
        assert answer["excerpt"]["line"] in SEARCH_LINES
        assert answer["finding"] == report("rank", LOOKUP)["paths"][0]
        text = dwell("explain", LOOKUP, "--source-root", CASES).stdout
        assert re.search(r'(?s)\+ sort_items [^\n]*"Sorts the catalogue by id\."'
                         r'.*> find_item .*"Walks the catalogue from its start', text)
        assert re.search(r"> +\d+ +(while \(item->id != id\)|item\+\+;)\n", text)

    def test_an_fft_under_a_harness(self):
        answer = explain(FFT)
        frames = answer["frames"][functions(answer["frames"]).index("main"):]
        assert (functions(frames) == "main run_suite run_benchmark run_trial invoke "
                "spectrum fft reorder bit_reverse".split())
        assert [frame["summary_from"] for frame in frames] == ["signature"] + 8 * ["comment"]
        assert answer["frames"][0]["summary"] == "starts the program"
        assert functions(frames[6]["callees"])[:2] == ["reorder", "butterflies"]
        assert ((answer["excerpt"]["source"]["path"], answer["excerpt"]["line"]) ==
                (str(CASES / "fft/fft.c"), MIRROR_LINE))

    def test_a_script(self):
        answer = explain(WORDS, "--function", "add")
        assert ((culprit(answer)["function"], culprit(answer)["summary"]) ==
                ("Index.add", "Keeps a word, unless it is there already."))
        assert answer["excerpt"]["line"] == line_of(CASES / "words.py", "not in")


class TestLines(SourceTest):
    def test_lines_add_up_to_their_functions_and_to_the_whole(self):
        answer = report("top", FFT, "--lines", "--source-root", CASES)
        assert sum(line["own"] for line in answer["lines"]) == answer["total"]
        mirror, = (row for row in answer["functions"] if row["function"] == "bit_reverse")
        lines = [line for line in answer["lines"] if line["function"] == "bit_reverse"]
        for key in "own", "total", *STATES:
            assert sum(line[key] for line in lines) == mirror[key], key
        assert lines[0]["text"] == "mirror += index / bit % 2 * other;"

    def test_one_function_is_listed_with_its_callers_and_callees(self):
        text = dwell("top", FFT, "--lines", "--function", "reorder", "--source-root", CASES).stdout
        assert re.search(rf"% .*> +{CALL_LINE} +uint32_t j = bit_reverse\(i\);", text)
        assert re.search(rf"Called by\n.* fft .*\n\nCalls\n.* bit_reverse .* {CALL_LINE}", text)
        assert "butterflies(Point" not in text

    def test_without_roots_there_are_numbers_and_a_hint(self):
        text = dwell("top", FFT, "--lines", "--function", "bit_reverse", cwd=CASES).stdout
        assert re.search(rf"> +{MIRROR_LINE}\n", text)
        assert "--source-root DIR" in text

    def test_wrong_calls(self):
        for words, part in ((["top", "--function", "f"], "add lines"),
                            (["explain", "--source-root", "/no/such"], "/no/such"),
                            (["explain", "--rank", 2, "--function", "f"], "only one"),
                            (["explain", "--path", "A/"], "frame="),
                            (["explain", "--model-url", "http://localhost"], "--source-root"),
                            (["lsp", "--seconds", 3], "--since")):
            self.assert_refused(dwell(*words, FFT, check=False), 2, part)
        assert 'No function named "nope"' in notes(explain(FFT, "--function", "nope"))
        assert "no finding 999" in notes(explain(FFT, "--rank", 999))


class TestMapping(SourceTest):
    def status(self, root, *options):
        answer = explain(FFT, *options, root=root)
        return culprit(answer)["source"]["status"], answer

    def test_a_checkout_with_other_paths(self):
        assert self.status(self.checkout())[0] == "found"

    def test_two_files_that_fit_equally_are_reported(self):
        one, other = self.checkout(), self.checkout()
        status, answer = self.status(one, "--source-root", other)
        assert (status, answer["excerpt"]) == ("ambiguous", None)
        assert (sorted(culprit(answer)["source"]["candidates"]) ==
                sorted(str(root / "fft/fft.c") for root in (one, other)))
        assert "ambiguous" in notes(answer)

    def test_the_file_with_more_of_the_path_wins(self):
        root = self.checkout()
        (root / "old").mkdir()
        shutil.copy(root / "fft/fft.c", root / "old")
        assert culprit(self.status(root)[1])["source"]["path"] == str(root / "fft/fft.c")

    def test_source_that_no_longer_fits_gets_a_warning_and_no_costs(self):
        path = self.checkout() / "fft/fft.c"
        path.write_text("\n" * 7 + path.read_text())
        status, answer = self.status(path.parent.parent)
        assert status == "stale"
        assert re.search(r"fft\.c no longer fits.* was at line", notes(answer))
        assert answer["excerpt"]["file"].endswith("harness.c")

    def test_files_as_people_save_them(self):
        clean = self.status(CASES)[1]
        for encoding, end in ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("latin-1", "\n"):
            path = self.checkout() / "fft/fft.c"
            path.write_bytes((path.read_text() + "// \xe9").replace("\n", end).encode(encoding))
            status, answer = self.status(path.parent.parent)
            assert (status, answer["excerpt"]["text"]) == ("found", clean["excerpt"]["text"]), (
                encoding)

    def test_nothing_outside_the_roots_is_read(self):
        outside, root = self.checkout(), self.scratch()
        (root / "fft.c").symlink_to(outside / "fft/fft.c")
        (root / "fft").symlink_to(outside / "fft")
        (root / "harness.c").symlink_to(os.path.relpath(outside / "fft/harness.c", root))
        os.mkfifo(root / "lookup.c")
        climbing = root / "stacks.folded"
        climbing.write_text(f"main ({root}/../{os.path.relpath(outside, root.parent)}/words.py:17)"
                            f";add ({outside}/words.py:10) 5\n")
        for recording in FFT, LOOKUP, WORDS, climbing:
            answer = explain(recording, root=root)
            assert answer["excerpt"] is None
            assert '"comment"' not in json.dumps(answer)

    def test_a_java_profile_that_names_only_classes_and_lines(self):
        root = self.scratch()
        for package in "shop", "other":
            (root / "src" / package).mkdir(parents=True)
            (root / "src" / package / "Cart.java").write_text(
                f"package {package};\nclass Cart {{\n  /** Totals a cart of {package}. */\n"
                "  long total(int[] a) {\n    return sum(a);\n  }\n}\n")
        (root / "java.folded").write_text("java/lang/Thread.run:840_[j];shop/Cart.total:5_[j] 9\n")
        answer = explain(root / "java.folded", "--function", "total", root=root)
        assert culprit(answer)["summary"] == "Totals a cart of shop."
        assert answer["excerpt"]["line"] == 5

    def test_source_cannot_steer_the_terminal(self):
        path = self.checkout() / "fft/fft.c"
        path.write_text(re.sub("Mirrors|% 2", lambda m: m[0] + "\x1b[2J", path.read_text()))
        for words in ["explain"], ["top", "--lines"]:
            text = dwell(*words, FFT, "--source-root", path.parent).stdout
            assert "\\x1b[2J" in text
            assert "\x1b" not in text
