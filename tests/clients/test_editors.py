"""The manual's set-ups, in Helix, Emacs and VS Code."""
import json
import re
import shutil

from clients.case import HERE, PROGRAMS, ClientTest, manuals
from support.cases import MIRROR_LINE
from support.common import BUILD, DWELL, ROOT, run, wait_until


class TestHelix(ClientTest):
    def tmux(self, *words):
        return run("tmux", "-S", self.home / "socket", *words, env=self.env, cwd=self.root).stdout

    def line_with(self, text):
        return wait_until(lambda: [line for line in self.tmux("capture-pane", "-p").splitlines()
                                   if text in line], f"Helix shows {text}")[0]

    def close(self, text):
        self.tmux("send-keys", "Escape")
        wait_until(lambda: text not in self.tmux("capture-pane", "-p"), f"{text} is gone")

    def test_it_shows_the_finding_the_hint_and_the_hover(self):
        config, log = self.home / ".config/helix", self.home / "helix.log"
        config.mkdir(parents=True)
        (config / "languages.toml").write_text(manuals("toml"))
        self.tmux("new-session", "-d", "-x", 200, "-y", 60, "hx", "-v", "--log", log,
                  f"fft/fft.c:{MIRROR_LINE}")
        self.add_cleanup(self.tmux, "kill-server")
        self.line_with("●")
        wait_until(lambda: re.search("clangd -> .*didOpen", log.read_text()), "clangd has started")
        self.tmux("send-keys", "Space", "s")  # Only clangd lists symbols.
        self.line_with("function ")
        self.close("function ")
        self.tmux("send-keys", ":set lsp.display-inlay-hints true", "Enter")
        wait_until(lambda: "% (" in self.line_with("mirror +="), "the line has its hint")
        self.tmux("send-keys", "Space", "k")
        self.line_with("called by reorder")
        self.close("called by reorder")
        self.tmux("send-keys", "Space", "d")
        assert "bit_reverse" in self.line_with(" 1. ")


class TestEmacs(ClientTest):
    def test_it_shows_the_finding_the_lenses_and_the_hover(self):
        (self.home / "init.el").write_text(manuals("elisp"))
        done = run("emacs", "--batch", "-l", self.home / "init.el", "fft/fft.c", "-l",
                   HERE / "emacs.el", cwd=self.root, env={**self.env, "LINE": str(MIRROR_LINE)})
        seen = json.loads(done.stdout)
        assert seen["line"] == MIRROR_LINE
        assert re.search(r"^1\. [\d.]+% +bit_reverse", seen["finding"])
        assert re.search(r"% own; \d+ runs? of ", seen["lenses"])
        assert "called by reorder" in seen["hover"]


class TestVsCode(ClientTest):
    def test_it_shows_the_finding_the_lenses_and_the_hint(self):
        extensions, data = self.home / "extensions", self.home / "data"
        ours = shutil.copytree(ROOT / "packaging/vscode", extensions / "dwell.dwell-0.1.0")
        (ours / "node_modules").symlink_to(BUILD / "npm/node_modules")
        # It takes its PATH from a login shell.
        (data / "Machine").mkdir(parents=True)
        (data / "Machine/settings.json").write_text(json.dumps({
            "dwell.source": "app.dwell", "dwell.program": str(DWELL),
            "workbench.startupEditor": "none"}))
        self.env["EXTENSIONS_GALLERY"] = "{}"
        # Not through its script, which splits words and passes on no signal.
        url = self.serve(PROGRAMS / "node", PROGRAMS.parent / "share/code-server/out/node/entry.js",
                         "--auth", "none", "--bind-addr", "127.0.0.1:0",
                         "--disable-telemetry", "--disable-update-check",
                         "--disable-workspace-trust", "--extensions-dir", extensions,
                         "--user-data-dir", data, self.root, ready="HTTP server listening")
        seen = json.loads(run("node", HERE / "vscode.js", url, f"fft.c:{MIRROR_LINE}").stdout)
        assert re.search(r"mirror \+=.*[\d.]+% \(", seen["line"])
        assert re.search(r"% own; \d+ runs? of ", seen["lenses"])
        assert re.search(rf"^1\. [\d.]+% +bit_reverse(?s:.*)Ln {MIRROR_LINE},", seen["finding"])
