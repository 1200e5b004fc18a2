"""`dwell lsp`, through Microsoft's client library and in Neovim."""
import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from support.cases import (CALL_LINE, CASES, FFT, LOOKUP, MIRROR_LINE, SEARCH_LINES, SourceTest,
                           line_of)
from support.common import BUILD, DWELL, ROOT, dwell, run
from support.viewing import Viewing

HERE = Path(__file__).parent
EVERYTHING = {"start": {"line": 0, "character": 0}, "end": {"line": 9999, "character": 0}}


def line(item):
    return item["range"]["start"]["line"] + 1


class TestLibrary(SourceTest):
    def start(self, *words, root=None):
        self.root = root or self.checkout()
        self.client = subprocess.Popen(
            ["node", HERE / "client.js", self.root, DWELL, "lsp", "--stdio", *map(str, words)],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
            env={**os.environ, "BUILD": str(BUILD)})
        self.add_cleanup(self.stop, self.client)
        assert json.loads(self.client.stdout.readline())["hoverProvider"]

    def stop(self, client):
        client.communicate(timeout=60)
        assert client.returncode == 0

    def call(self, method, parameters=None):
        print(json.dumps([method, parameters]), file=self.client.stdin, flush=True)
        return json.loads(self.client.stdout.readline())

    def open(self, name):
        self.path = self.root / name
        self.document = {"uri": self.path.as_uri()}
        self.call("textDocument/didOpen", {"textDocument": {
            **self.document, "languageId": "c", "version": 1, "text": self.path.read_text()}})

    def ask(self, method, number=1):
        return self.call(f"textDocument/{method}", {
            "textDocument": self.document, "range": EVERYTHING,
            "position": {"line": number - 1, "character": 0}})

    def heard(self, method, wanted=bool):
        for _ in range(1200):
            self.ask("hover")
            for name, parameters in reversed(self.call("heard")):
                if name == method and wanted(parameters):
                    return parameters
            time.sleep(0.1)
        pytest.fail(f"no {method}")

    def diagnostics(self):
        return self.heard("textDocument/publishDiagnostics",
                          lambda sent: sent["uri"] == self.document["uri"])["diagnostics"]

    def test_the_search_is_the_first_diagnostic(self):
        self.start(LOOKUP)
        self.open("lookup.c")
        first = self.diagnostics()[0]
        assert line(first) in SEARCH_LINES
        assert re.search(r"^1\. [\d.]+% +find_item", first["message"])
        assert ([related["message"] for related in first["relatedInformation"]] ==
                ["called from price_orders", "called from main"])

    def test_lenses_hints_and_hovers_have_the_command_lines_figures(self):
        self.start(FFT)
        self.open("fft/fft.c")
        top = dwell("top", FFT, "--lines", "--function", "bit_reverse").stdout
        whole = re.search(r"bit_reverse: (.+) in all", top)[1]
        cost, share = re.search(rf"([\d.]+ m?s) +([\d.]+%) .*> +{MIRROR_LINE}", top).groups()

        lenses = {line(lens): lens["command"]["title"] for lens in self.ask("codeLens")}
        assert re.search(rf"^[\d.]+% \({whole}\), [\d.]+% own; \d+ runs? of ", lenses[line_of(
            self.path, "uint32_t bit_reverse(")])
        hints = {hint["position"]["line"] + 1: hint for hint in self.ask("inlayHint")}
        assert hints[MIRROR_LINE]["label"].startswith(f"{share} ({cost})"), hints
        assert (hints[MIRROR_LINE]["position"]["character"] ==
                len(self.path.read_text().splitlines()[MIRROR_LINE - 1]))
        hover = self.ask("hover", MIRROR_LINE)["contents"]
        assert hover["kind"] == "plaintext"
        for part in f"This line: {share} ({cost})", "% running", "called by reorder":
            assert part in hover["value"]
        assert self.ask("hover", 1) is None

    def test_the_hierarchy_leads_through_the_harness_and_back(self):
        self.start(FFT)
        self.open("fft/harness.c")
        item, = self.ask("prepareCallHierarchy", line_of(self.path, "int main"))
        names = []
        while calls := self.call("callHierarchy/outgoingCalls", {"item": item}):
            item = calls[0]["to"]
            names.append(item["name"].split()[1])
        assert (names[:8] == "run_suite run_benchmark run_trial invoke spectrum fft reorder "
                "bit_reverse".split())
        self.open("fft/fft.c")
        item, = self.ask("prepareCallHierarchy", MIRROR_LINE)
        caller, = self.call("callHierarchy/incomingCalls", {"item": item})
        assert [site["start"]["line"] + 1 for site in caller["fromRanges"]] == [CALL_LINE]

    def test_costs_follow_unsaved_edits_and_leave_a_line_that_changed(self):
        self.start(FFT)
        self.open("fft/fft.c")
        assert line(self.diagnostics()[0]) == MIRROR_LINE
        moved = "// \U0001f600\r\n\r\n" + self.path.read_text().replace("\n", "\r\n") + "// end"
        for text, is_kept in (moved, True), (moved.replace("mirror +=", "mirror |="), False):
            self.call("textDocument/didChange", {"textDocument": {**self.document, "version": 2},
                                                 "contentChanges": [{"text": text}]})
            hinted = [hint["position"]["line"] + 1 for hint in self.ask("inlayHint")]
            assert (MIRROR_LINE + 2 in hinted) == is_kept
            assert (MIRROR_LINE + 2 in map(line, self.diagnostics())) == is_kept
            assert CALL_LINE + 2 in hinted

    def test_a_file_that_no_longer_fits_gets_a_warning_and_no_figures(self):
        root = self.checkout()
        (root / "fft/fft.c").write_text("\n" * 7 + (CASES / "fft/fft.c").read_text())
        self.start(FFT, root=root)
        self.open("fft/fft.c")
        assert "no longer fits" in self.diagnostics()[0]["message"]
        assert (self.ask("codeLens"), self.ask("inlayHint")) == ([], [])

    def test_it_waits_for_a_recording_and_follows_it(self):
        path = self.scratch() / "app.dwell"
        self.start(path)
        self.open("lookup.c")
        assert "app.dwell" in self.heard("window/showMessage")["message"]
        for recording, has_lenses in (LOOKUP, True), (FFT, False):
            os.rename(shutil.copy(recording, path.with_suffix(".new")), path)
            self.heard("workspace/codeLens/refresh", lambda _: True)
            assert bool(self.ask("codeLens")) == has_lenses

    def test_over_http(self):
        server = subprocess.Popen([DWELL, "view", FFT], stderr=subprocess.PIPE, text=True)
        self.add_cleanup(Viewing.stop, server)
        self.start(server.stderr.readline().split()[-1], "--since", "100d", "--comm", "fft")
        self.open("fft/fft.c")
        assert line(self.diagnostics()[0]) == MIRROR_LINE

    def test_the_folder_may_come_as_a_path(self):
        for path, wanted in (str(CASES), "hoverProvider"), (None, "no folder open"):
            text = json.dumps({"id": 1, "method": "initialize",
                               "params": {"rootUri": None, "rootPath": path}})
            assert wanted in dwell("lsp", FFT, check=False,
                                   input=f"Content-Length: {len(text)}\r\n\r\n{text}").stdout

    def test_wrong_messages(self):
        self.start(FFT)
        assert self.call("textDocument/rename", {}) == {"code": -32601}
        for method in "textDocument/inlayHint", "callHierarchy/incomingCalls":
            assert self.call(method, {"item": 1, "textDocument": {"uri": "x"}}) == []
        for text in "hello\r\n\r\n", "Content-Length: 999999999\r\n\r\n", "x" * 5000:
            self.assert_refused(dwell("lsp", FFT, input=text, check=False), 1, "Content-Length")
        assert "-32700" in dwell("lsp", FFT, input="content-length:1\r\n\r\n{", check=False).stdout


class TestNeovim(SourceTest):
    def test_the_manuals_set_up_leads_to_the_line(self):
        root, home = self.checkout(), self.scratch()
        setup, = re.findall(r"(?s)```lua\n(.*?)```", (ROOT / "docs/source.md").read_text())
        (home / "init.lua").write_text(setup)
        shutil.copy(FFT, root / "app.dwell")
        done = run("nvim", "--headless", "-i", "NONE", "-n", "-u", home / "init.lua", "fft/fft.c",
                   "-c", f"luafile {HERE / 'neovim.lua'}", cwd=root,
                   env={"HOME": str(home), "PATH": f"{DWELL.parent}:{os.environ['PATH']}",
                        "LINE": str(MIRROR_LINE)})
        seen = json.loads(done.stdout)
        assert "error" not in seen, done.stderr
        assert ((seen["diagnostics"][0]["lnum"] + 1, seen["diagnostics"][0]["source"]) ==
                (MIRROR_LINE, "dwell"))
        assert line_of(CASES / "fft/fft.c", "void reorder(") in map(line, seen["lenses"])
        assert "called by reorder" in "\n".join(seen["hover"])
        assert ([(each["text"].split()[1], each["lnum"]) for each in seen["callers"]] ==
                [("reorder", CALL_LINE)])
