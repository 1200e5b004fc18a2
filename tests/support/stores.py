"""Tests for the runtimes that have a version of the "store" workload. Its first line is a stack as
the runtime itself has it. With `churn` it makes, runs and drops one function after another; with
`timed` it says how long it spent in each of three."""
import json
import re

import pytest

from support.common import BUILD, CACHE, ROOT, Case, folded, functions, read_until, report, run
from support.live import end
from support.stacks import StackTest

SOURCES = ROOT / "tests/workloads/languages"
UNNAMED = re.compile(r"\[(java|javascript|ruby|php)\]")
CHAINS = (("serve", "price", "weigh"), ("serve", "arrange", "compare", "weigh"), ("serve", "rest"),
          ("doze", "rest"))


def other_version(package, version, program, *options):
    """One that `make check-runtimes` installs from conda-forge."""
    return pytest.param((CACHE / f"{package}-{version}/bin" / program, *options),
                        id="".join((version, *options[:1])), marks=pytest.mark.long)


def short_name(function):
    """Without its class or its place."""
    return re.search(r"[^.#:]*$", function.split(" (")[0])[0]


def chain_of(stack):
    """Java's library, and the class that it makes for a lambda, have a `compare` too."""
    names = (short_name(name) for name in stack if not re.match(r"java\.|.*Lambda", name))
    return tuple(name for name in names if any(name in each for each in CHAINS))


class Stores(Case):
    source = None

    def command(self, runtime):
        return (*runtime, self.source)

    def line_of(self, words):
        return 1 + next(index for index, line in enumerate(self.source.read_text().splitlines())
                        if line.endswith(words))

    def assert_whole_and_in_order(self, stacks):
        whole = stacks.where(lambda stack: "[truncated]" not in stack)
        ours = stacks.where(chain_of)
        self.assert_share(whole.where(chain_of), ours, 0.99)
        named = ours.where(lambda stack: not any(map(UNNAMED.fullmatch, stack)))
        self.assert_share(named, ours, 0.99)
        chains = {chain_of(stack) for stack in whole if stack in named}
        assert chains <= {chain[:length + 1] for chain in CHAINS for length in range(len(chain))}
        return chains


@pytest.mark.slow
class Sampled(Stores):
    """With ptrace in place of BPF. A subclass has a fixture `runtime`, which gives a command."""
    sleeper = "doze"

    def sample(self, runtime, mode, rounds, with_damage=False):
        folder = self.scratch()
        if with_damage:
            (folder / "damage").touch()
        done = run(BUILD / "tests/sample", "store.dwell", rounds, *self.command(runtime), mode,
                   cwd=folder)
        assert (folder / "reader.log").read_text() == ""
        return folder / "store.dwell", done.stdout

    def script_frames(self, path, *chain):
        """Of the costliest finding that runs through these functions, and up to the last."""
        frames = next(each["frames"] for each in report("rank", path, "--limit", 1000)["paths"]
                      if chain_of(functions(each["frames"]))[:len(chain)] == chain)
        last = max(index for index, frame in enumerate(frames)
                   if short_name(frame["function"]) == chain[-1])
        return [frame for frame in frames[:last + 1] if (file := frame.get("file", "")) and
                (file.endswith(self.source.suffix) or file.startswith("node:")) and
                frame["function"] != "java.lang.Thread.runWith"]  # which Java hides

    def test_stacks_are_whole_and_as_the_runtime_has_them(self, runtime):
        path, said = self.sample(runtime, "shapes", 1000)
        chains = self.assert_whole_and_in_order(folded(path))
        assert {("serve", "price"), ("serve", "rest")} <= {chain[:2] for chain in chains}
        assert ("serve", "arrange", "compare") in {chain[:3] for chain in chains}

        own = [(name, line) for name, line in json.loads(said.removeprefix("ready")) if line > 0]
        own = own[:[name for name, _ in own].index("rest") + 1]
        assert ([frame["line"] for frame in self.script_frames(path, self.sleeper, "rest")] ==
                [line for _, line in own])
        *_, serve, price = self.script_frames(path, "serve", "price")
        assert serve["line"] == self.line_of("calls price")
        assert price["file"].endswith(self.source.name)

    def test_no_name_is_wrong_while_code_comes_and_goes(self, runtime):
        path, _ = self.sample(runtime, "churn", 1000)
        pairs = {(int(found[1]), int(found[2])) for stack in folded(path)
                 if (found := re.search(r"slot(\d).*made(\d{5})", ";".join(stack)))}
        assert len(pairs) >= 2
        assert [(slot, made) for slot, made in pairs if made % 3 != slot] == []

    def test_its_reader_survives_damaged_memory(self, runtime):
        """It is built with sanitizers, whose reports `sample` looks for."""
        path, _ = self.sample(runtime, "churn", 300, with_damage=True)
        assert folded(path).total() > 0


class Captured(Stores, StackTest):
    """With BPF. A subclass sets `runtime`."""
    runtime = ()
    frequency = 99
    SECONDS = 3
    has_dozer = True

    @classmethod
    def setup_class(cls):
        # In a container, and before the daemon: its dozing thread is never seen to run.
        cls.store = cls.start_ready("unshare", "--pid", "--fork", "--mount-proc", "--kill-child",
                                    *cls().command(cls.runtime), "timed", cls.SECONDS)
        cls.daemon = cls.serve()

    def test_each_function_has_its_time(self):
        since = self.daemon.now()
        self.go(self.store)
        spent = json.loads(read_until(self.store.stdout, "]"))
        stacks = self.daemon.folded(
            f"pid={self.store.pid}&children&since={since}&until={self.daemon.now()}")
        end(self.store)
        chains = self.assert_whole_and_in_order(stacks)
        assert (("doze", "rest") in chains) == self.has_dozer
        for name, expected_ns in zip(("price", "arrange", "rest"), spent):
            self.assert_sampled(stacks.where(lambda stack: chain_of(stack)[:2] == ("serve", name)),
                                expected_ns, name)

    def stuck(self, process):
        self.add_cleanup(end, process)
        return self.daemon.api(f"stuck?seconds=2&idle&pid={process.pid}")["threads"]
