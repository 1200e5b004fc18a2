"""The stripped library of tests/workloads/split, and what its stacks must look like."""
import shutil

from support.common import BUILD, has_chain, run, wait_until
from support.live import LiveTest, end

SPLIT = BUILD / "split"
NAMED = ("library_run", "hidden_outer", "hidden_inner", "inlined_step")


def build_id(variant):
    return (SPLIT / variant / "id").read_text().strip()


def build_id_path(variant):
    return f"usr/lib/debug/.build-id/{build_id(variant)[:2]}/{build_id(variant)[2:]}.debug"


def unnamed(variant):
    """The same calls without debug data. In this library, addresses are offsets in the file."""
    symbols = [line.split() for line in run("nm", SPLIT / variant / "full.so").stdout.splitlines()]
    starts = {words[2]: int(words[0], 16) for words in symbols if len(words) == 3}
    return ("library_run", *(f"lib.so+{starts[name]:#x}" for name in NAMED[1:3]))


def install(source, target):
    """All at once, as a package manager does it."""
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target.with_name("partial"))
    target.with_name("partial").rename(target)


class SplitTest(LiveTest):
    def start_library(self, variant):
        """Returns a selection of its process, and the library's folder."""
        folder = self.scratch()
        install(SPLIT / variant / "lib.so", folder / "lib.so")
        process = self.start_ready(SPLIT / "main", folder / "lib.so")
        self.add_cleanup(end, process)
        return f"pid={process.pid}", folder

    def await_chain(self, daemon, selection, chain):
        """Returns all of the selection's stacks, once some hold the chain."""
        def look():
            stacks = daemon.folded(f"since=10m&idle=true&{selection}")
            return any(has_chain(stack, *chain) for stack in stacks) and stacks
        stacks = wait_until(look, f"{selection} shows {chain}", seconds=150)
        for export in ("sized_export", "unsized_export"):
            assert stacks.through(export) == {}
        return stacks
