"""The tutorial's programs, as the guest recorded them."""
import shutil

import pytest

from support.common import OUT, ROOT, Case

CASES = ROOT / "tests/workloads/cases"
LOOKUP, FFT, WORDS = (OUT / f"case-{name}.dwell" for name in ("lookup", "fft", "words"))


def line_of(path, part):
    number, = (i for i, line in enumerate(path.read_text().splitlines(), 1) if part in line)
    return number


def notes(answer):
    return " ".join(answer["quality"]["notes"])


def culprit(answer):
    return answer["frames"][answer["culprit"]]


# Either line of the search's loop can get its samples.
SEARCH_LINES = [line_of(CASES / "lookup.c", part) for part in ("item->id != id", "item++")]
MIRROR_LINE = line_of(CASES / "fft/fft.c", "mirror +=")
CALL_LINE = line_of(CASES / "fft/fft.c", "= bit_reverse(i)")


@pytest.mark.reads("case-lookup.dwell", "case-fft.dwell", "case-words.dwell")
class SourceTest(Case):
    @classmethod
    def checkout(cls):
        """A copy of the programs' sources, whose paths have nothing to do with the build's."""
        return shutil.copytree(CASES, cls.scratch() / "my checkout")
