"""Summaries from llama.cpp's own server. Its model knows one word, so this checks the exchange."""
import json

from clients.case import HERE, PROGRAMS, ClientTest
from common import dwell, run
from source.case import LOOKUP, culprit, notes


class LlamaServer(ClientTest):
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
        self.assertRegex(notes(self.explain()), "401, Invalid API Key; check --model-key-file")
        (self.home / "key").write_text("sesame\n")
        answer = self.explain("--suggest", "--model-key-file", self.home / "key")
        self.assertEqual(culprit(answer)["summary_from"], "model")
        self.assertIn("slow slow", culprit(answer)["summary"])
        self.assertIn("slow slow", json.dumps(answer["suggestion"]))

    def test_too_small_a_context_is_named(self):
        self.start("--ctx-size", 256)
        answer = self.explain()
        self.assertNotEqual(culprit(answer)["summary_from"], "model")
        self.assertIn("context size", notes(answer))
