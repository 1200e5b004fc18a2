"""Summaries by a model, against a local server that follows llama.cpp's API."""
import json
import os
import re
import threading

from support.cases import CASES, FFT, LOOKUP, SourceTest, culprit, notes
from support.common import dwell, report
from support.llama import Llama, completion, reasoning_answer, refusal, usual_answer


class TestModel(SourceTest):
    def setup_method(self):
        self.llama, self.cache = Llama(), self.scratch()
        self.add_cleanup(self.llama.stop)

    def text(self, *options, recording=LOOKUP, root=CASES, url=None, **environment):
        return dwell("explain", recording, "--source-root", root, "--model-url",
                     url or self.llama.url, *options,
                     env={**os.environ, "XDG_CACHE_HOME": str(self.cache), **environment}).stdout

    def explain(self, *options, **more):
        return json.loads(self.text("--json", *options, **more))

    def materials(self):
        return [request["messages"][1]["content"] for _, request in self.llama.requests]

    def assert_falls_back(self, answer, *words):
        plain = report("explain", LOOKUP, "--source-root", CASES)
        assert (answer["frames"], answer["suggestion"]) == (plain["frames"], None)
        for word in "The model failed", *words:
            assert word in notes(answer)

    def test_it_gets_each_function_with_its_place_and_its_words_are_labelled(self):
        answer = self.explain()
        assert ((culprit(answer)["summary"], culprit(answer)["summary_from"]) ==
                ("All about <b>find_item</b>.", "model"))
        assert answer["frames"][0]["summary_from"] == "kind"
        assert '"code"' not in json.dumps(answer)
        first = self.materials()[0]
        for part in "Called by: price_orders", "% of the whole", "while (item->id != id)":
            assert part in first
        assert "qsort" not in first
        assert "[model] All about <b>sort_items</b>." in self.text()

    def test_a_fix_is_suggested_only_on_request(self):
        assert self.explain()["suggestion"] is None
        assert re.search(r"as the model suggests it.*\n  \| Change find_item:\n  \| +<img src=x>",
                         self.text("--suggest"))
        assert "qsort" in self.materials()[-1]
        assert "--model-url" in notes(report("explain", LOOKUP, "--suggest"))

    def test_answers_are_cached_by_content(self):
        root = self.checkout()
        first = self.explain()
        self.llama.requests.clear()
        assert culprit(self.explain(root=root))["summary"] == culprit(first)["summary"]
        assert self.materials() == []
        path = root / "lookup.c"
        path.write_text(path.read_text().replace("item++", "++item"))
        self.explain(root=root)
        assert [text.split()[1] for text in self.materials()] == ["find_item"]

    def test_the_input_is_bounded(self):
        path = self.checkout() / "fft/fft.c"
        path.write_text(path.read_text().replace("mirror = 0;", "mirror = 0;" + " " * 50000))
        self.explain("--suggest", recording=FFT, root=path.parent)
        assert len(self.materials()) <= 13
        assert max(map(len, self.materials())) < 12001
        assert "mirror +=" in self.materials()[1]

    def test_the_key_the_name_and_each_spelling_of_the_url(self):
        key = self.cache / "key"
        key.write_bytes(b"\xef\xbb\xbfsecret\r\n")
        for number, path in enumerate(("/", "/v1", "/v1/", "/v1/chat/completions")):
            answer = self.explain("--model", f"m{number}", "--model-key-file", key,
                                  url=self.llama.url + path)
            headers, request = self.llama.requests[-1]
            assert ((headers["Authorization"], request["model"], answer["model"]["name"]) ==
                    ("Bearer secret", f"m{number}", f"m{number}"))
        self.assert_refused(dwell("explain", LOOKUP, "--source-root", CASES, "--model-url",
                                  self.llama.url.removeprefix("http://"), check=False), 2, "http:")

    def test_a_proxy_gets_no_source(self):
        proxy = Llama()
        self.add_cleanup(proxy.stop)
        self.explain(http_proxy=proxy.url, no_proxy="", NO_PROXY="")
        assert proxy.requests == []
        assert self.llama.requests

    def test_its_words_stay_text_and_its_thoughts_are_dropped(self):
        self.llama.answer = lambda _: completion("<think>hm</think>\n\x1b[2JFine.\nMore.")
        assert "[model] \\x1b[2JFine.\n" in self.text()

    def assert_all_answered(self, lessons):
        """Each thing that is learnt about the server costs one request."""
        answer = self.explain("--suggest")
        assert "The model failed" not in notes(answer)
        assert culprit(answer)["summary"] == "All about <b>find_item</b>."
        assert "Change find_item" in answer["suggestion"]
        questions = {str(request["messages"]) for _, request in self.llama.requests}
        assert len(self.llama.requests) == len(questions) + lessons

    def test_a_server_that_objects_to_nothing_gets_a_limit_and_no_randomness(self):
        self.assert_all_answered(0)
        _, request = self.llama.requests[-1]
        assert ({**request, "messages": None} ==
                {"messages": None, "max_tokens": 400, "temperature": 0, "stream": False})

    def test_openais_reasoning_models_answer_and_are_cached(self):
        self.llama.answer = reasoning_answer
        self.assert_all_answered(3)
        assert "max_completion_tokens" in self.llama.requests[-1][1]
        self.llama.requests.clear()
        self.explain("--suggest")
        assert self.llama.requests == []

    def test_a_model_that_thinks_aloud_with_a_small_context_answers(self):
        def answer(request):
            limit = request.get("max_tokens") or request.get("max_completion_tokens")
            if "reasoning_effort" in request:
                return refusal("Unrecognized request argument supplied: reasoning_effort")
            if limit and limit > 8192:
                return refusal("'max_tokens' or 'max_completion_tokens' is too large")
            return completion("<think>hm</think>All ab", "length") if limit else (
                usual_answer(request))

        self.llama.answer = answer
        self.assert_all_answered(4)

    def test_a_server_that_is_never_content_is_given_up(self):
        for answer, word, requests in ((refusal("no max_tokens, no temperature"), "400", 2),
                                       (completion("", "length"), "empty", 2)):
            self.llama.requests.clear()
            self.llama.answer = lambda _, answer=answer: answer
            self.assert_falls_back(self.explain(), word)
            assert len(self.llama.requests) == requests

    def test_bad_answers_fall_back_with_a_notice(self):
        loading = {"error": {"code": 503, "message": "Loading model", "type": "unavailable_error"}}
        for answer, word in (((503, loading), "Loading model"), ((401, {}), "--model-key-file"),
                             ((307, {}), "307"), ((200, b"<html>"), "no chat completion"),
                             ((200, b" " * 2000000), "1 MiB"), (completion(None), "empty"),
                             (completion("<think>and so"), "empty")):
            self.llama.requests.clear()
            self.llama.answer = lambda _, answer=answer: answer
            self.assert_falls_back(self.explain("--suggest"), word)
            assert len(self.llama.requests) == 1

    def test_a_slow_or_dead_endpoint_falls_back_with_a_notice(self):
        release = threading.Event()
        self.llama.answer = lambda _: release.wait() and completion("late")
        self.assert_falls_back(self.explain("--model-seconds", 1), "over 1 s")
        release.set()
        self.llama.stop()
        self.assert_falls_back(self.explain(), "--model-url")
