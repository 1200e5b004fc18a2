"""Reports on pprof files of 100,000 distinct stacks, beside pprof's own. Loads no BPF."""
from bench.figures import MB, Figures, usage_of
from support.common import BUILD, run

DWELL = BUILD / "dwell"


class TestFiles(Figures):
    def make_file(self, seed):
        folder = self.scratch()
        run(BUILD / "tests/huge", "stacks", folder / "made", seed)
        run(DWELL, "export", folder / "made", "--format", "pprof", "-o", folder / "pb.gz")
        return folder / "pb.gz"

    def test_reports(self):
        old, new = self.make_file(1), self.make_file(2)
        peer, rank = usage_of("go", "tool", "pprof", "-top", new), usage_of(DWELL, "rank", new)
        self.show("go tool pprof -top", f"{peer.seconds:.2f} s, {peer.bytes / MB:.0f} MB")
        self.aim("rank", rank.seconds, peer.seconds / 5, "{:.2f} s")
        self.aim("its memory", rank.bytes / MB, peer.bytes / MB, "{:.0f} MB")
        self.aim("diff", usage_of(DWELL, "diff", old, new).seconds, 3 * rank.seconds, "{:.2f} s")
        self.aim("a web page", usage_of(DWELL, "export", new, "--format", "html").seconds,
                 2 * rank.seconds, "{:.2f} s")
