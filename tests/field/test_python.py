"""CPython, unmodified and with no flags."""
from pathlib import Path

from common import BUILD, ROOT, functions, read_until
from field.stacks import StackTest
from live.harness import end

SCRIPT = ROOT / "tests/field/languages/service.py"
LINES = SCRIPT.read_text().splitlines()
PYTHONS = {version: BUILD / f"field/languages/pythons/{version}/bin/python{version}"
           for version in ("3.9", "3.10", "3.11", "3.12", "3.13", "3.14")}
PYTHONS["debian"] = Path("/usr/bin/python3")


class Python(StackTest):
    frequency = 99

    @classmethod
    def setUpClass(cls):
        # All start before the daemon, so that their dozing threads are never seen to run.
        cls.services = {version: cls.start_ready(path, "-S", SCRIPT)
                        for version, path in PYTHONS.items() if path.exists()}
        cls.daemon = cls.serve()

    def load(self, version):
        """Returns the query for a few seconds of that version's service under load."""
        if version not in self.services:
            self.skipTest(f"Python {version} comes from conda-forge, which needs micromamba")
        service = self.services[version]
        self.go(service)
        read_until(service.stdout, "serving")
        self.addCleanup(end, service)
        query = self.watch(f"pid={service.pid}", 200)
        end(service)
        return query

    def assert_line(self, nodes, function, words):
        node = max((node for node in nodes if (node["function"] or "").endswith(function)),
                   key=lambda node: node["cost"])
        self.assertEqual(node["file"], str(SCRIPT))
        self.assertIn(words, LINES[node["line"] - 1])

    def check(self, version):
        query = self.load(version)
        stacks = self.daemon.folded(query)
        self.assert_share(stacks.where(lambda stack: "[truncated]" not in stack), stacks, 0.99)
        nodes = self.daemon.api(f"tree?idle&limit=100000&{query}")["nodes"]
        self.assert_line(nodes, "respond", "the line that calls C")
        self.assert_line(nodes, "doze", "the line that sleeps")
        self.assert_line(nodes, "compete", "weigh(1)")

        # No Python frame is missing, out of order, or in the wrong thread.
        ours = {node["function"] for node in nodes if node["file"] == str(SCRIPT)}
        respond = "respond" if version == "3.10" else "Handler.respond"
        known = [("<module>", "main", "ask"), ("doze",), ("compete", "weigh"),
                 ("serve", respond, "weigh"), ("serve", respond, "größen")]
        chains = {tuple(name for name in stack if name in ours) for stack in stacks}
        self.assertEqual({chain for chain in chains
                          if not any(path[:len(chain)] == chain for path in known)}, set())
        self.assertLessEqual(set(known[:4]), chains)
        self.assert_share(stacks.where(lambda stack: ours & set(stack)), stacks, 0.99)

        # sorted() calls back into Python, so native frames stand between the two.
        for stack in stacks.through(respond, "weigh"):
            between = stack[stack.index(respond) + 1:stack.index("weigh")]
            self.assertIn("_PyEval_EvalFrameDefault", between[-1:], stack)
            self.assertGreater(len(between), 3, stack)
        without_gil = self.daemon.folded(query + "&metric=blocked").where(
            lambda stack: "pthread_cond_timedwait" in stack)
        self.assertGreater(without_gil.through("ask").total(), 0)
        not_hidden = self.daemon.api(f"top?metric=blocked&limit=1000&{query}")["functions"]
        self.assertIn("pthread_cond_timedwait", functions(not_hidden))

        first = self.daemon.api(f"rank?metric=cpu&{query}")["paths"][0]
        self.assertEqual(functions(first["frames"])[first["culprit"]], "weigh")
        self.assertRegex(LINES[first["frames"][first["culprit"]]["line"] - 1], "hot line|for i in")

    def test_3_10(self):
        self.check("3.10")

    def test_3_11(self):
        self.check("3.11")

    def test_3_12(self):
        self.check("3.12")

    def test_3_13(self):
        self.check("3.13")

    def test_3_14(self):
        self.check("3.14")

    def test_debians_stripped_build(self):
        self.check("debian")

    def test_an_unknown_version_keeps_its_native_frames_and_says_so(self):
        answer = self.daemon.api("top?" + self.load("3.9"))
        self.assertIn("_PyEval_EvalFrameDefault", functions(answer["functions"]))
        self.assertNotIn("weigh", functions(answer["functions"]))
        self.assertIn("unknown version", " ".join(answer["quality"]["notes"]))

    def test_a_new_process_and_its_forked_child(self):
        script = ("import os, time\n"
                  "def child(): [time.sleep(0.1) for _ in range(20)]\n"
                  "os.wait() if os.fork() else child()\n")
        process = self.start(PYTHONS["debian"], "-S", "-c", script)
        process.wait()
        stacks = self.daemon.folded(f"since=1m&pid={process.pid}&children")
        self.assertGreater(stacks.through("<module>", "child").total(), 1e9)
