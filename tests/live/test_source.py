"""Records the tutorial's programs for tests/source and tests/web, and guards a daemon's source."""
import json

from common import BUILD, DWELL, OUT, ROOT, dwell, report, run
from live.harness import LiveTest, as_user

CASES = ROOT / "tests/source/cases"


class Source(LiveTest):
    def test_the_tutorials_programs_are_recorded(self):
        for name, command, culprit in (
                ("lookup", [BUILD / "cases/lookup"], "find_item"),
                ("fft", [BUILD / "cases/fft"], "bit_reverse"),
                ("words", ["/usr/bin/python3", "-IS", CASES / "words.py"], "Index.add")):
            path = OUT / f"case-{name}.dwell"
            dwell("record", "-F", 199, "-o", path, "--", *command)
            path.chmod(0o644)
            self.assertIn(culprit, [row["function"] for row in report("top", path)["functions"]])

    def test_a_daemon_shows_source_only_to_those_with_full_rights(self):
        config = self.scratch() / "dwell.conf"
        config.write_text(f"source-root = {CASES}\n")
        daemon = self.serve("--config", config)
        run(*as_user(1234), BUILD / "cases/lookup")
        route = "/api/v1/source?function=find_item"
        self.assertIn("item->id != id", daemon.get(route).decode())

        asking = ["explain", daemon.url, "--comm", "lookup", "--function", "find_item", "--json"]
        self.assertEqual(json.loads(dwell(*asking).stdout)["frames"][-1]["summary_from"], "comment")
        own = json.loads(run(*as_user(1234), DWELL, *asking).stdout)
        self.assertEqual((own["frames"][-1]["function"], own["frames"][-1]["summary"],
                          own["excerpt"]), ("find_item", None, None))
        self.assertIn("full rights", " ".join(own["quality"]["notes"]))
        listing = json.loads(run(*as_user(1234), "curl", "-s", "--noproxy", "*",
                                 daemon.url + route).stdout)["listing"]
        self.assertEqual((listing["text"], listing["source"]), (None, None))
        self.assertTrue(listing["lines"])

        checkout = json.loads(run(*as_user(1234), DWELL, *asking, "--source-root", CASES).stdout)
        self.assertIn("item->id != id", checkout["excerpt"]["text"])
