"""Summaries from llama.cpp's own server. Its model knows one word, so this checks the exchange."""
import json
import re

from clients.case import HERE, PROGRAMS, ClientTest
from support.cases import LOOKUP, culprit, notes
from support.common import dwell, run


class TestLlamaServer(ClientTest):
    def start(self, *options):
        run(PROGRAMS / "python3", "-B", HERE / "tiny_model.py", self.home / "tiny.gguf", "slow")
        self.url = self.serve("llama-server", "-m", self.home / "tiny.gguf", "--offline", "--host",
                              "127.0.0.1", "--port", 0, "--chat-template", "chatml", *options,
                              ready="listening on")

    def explain(self, *options):
        return json.loads(dwell("explain", LOOKUP, "--json", "--source-root", self.root,
                                "--model-url", self.url, *options, env=self.env).stdout)

    def test_its_words_are_shown_once_it_has_the_key(self):
        self.start("--api-key", "sesame")
        assert re.search("401, Invalid API Key; check --model-key-file", notes(self.explain()))
        (self.home / "key").write_text("sesame\n")
        answer = self.explain("--suggest", "--model-key-file", self.home / "key")
        assert culprit(answer)["summary_from"] == "model"
        assert "slow slow" in culprit(answer)["summary"]
        assert "slow slow" in json.dumps(answer["suggestion"])

    def test_too_small_a_context_is_named(self):
        self.start("--ctx-size", 256)
        answer = self.explain()
        assert culprit(answer)["summary_from"] != "model"
        assert "context size" in notes(answer)
