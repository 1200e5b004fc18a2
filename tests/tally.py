"""Counts the TAP lines of each stage of tests/run, and keeps the failures for the summary."""
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

NOISE = re.compile(r"# (Start|End) of|1\.\.|  (TIDY|ASAN|CC) ")
# A test or one of its subtests, or the setting up of a class.
PYTHON_TEST = re.compile(r"not ok (?:setUpClass \()?(\w+\.test_\w+\.\w+(?:\.test_\w+)?)\b")
WEB_TEST = re.compile(r"not ok web: (.+) \([\d.]+ s\)$")
SUMMARY_LINES = 6


@dataclass
class Failure:
    stage: str
    lines: list[str]

    def test(self) -> str | None:
        """The name that runs it again."""
        found = PYTHON_TEST.match(self.lines[0]) or WEB_TEST.match(self.lines[0])
        return found[1] if found else None

    def show(self, heading: str) -> None:
        print(f"{heading}, in {self.stage}: {self.lines[0].removeprefix('not ok ')}")
        for line in self.lines[1:][-SUMMARY_LINES:]:
            print(line[:400])


@dataclass
class Stage:
    name: str
    passed: int = 0
    skipped: int = 0
    failures: list[Failure] = field(default_factory=list)
    is_whole: bool = True  # it ran to its end

    def add(self, line: str) -> None:
        if line.startswith("not ok "):
            self.failures.append(Failure(self.name, [line]))
        elif line.startswith("ok "):
            self.skipped += "# SKIP" in line
            self.passed += "# SKIP" not in line
        elif line.startswith("#   ") and self.failures:
            self.failures[-1].lines.append(line)
        if not NOISE.match(line):
            print(line, flush=True)

    def read(self, lines: Iterable[str]) -> None:
        print(f"\n== {self.name}", flush=True)
        for line in lines:
            self.add(line.rstrip())

    def end(self, status: int) -> None:
        """A stage that fails without saying which test fails too, as does one without tests."""
        if status != bool(self.failures) or not (self.passed or self.skipped or self.failures):
            self.is_whole = False
            self.add(f"not ok {self.name} ended with status {status}")


def summarize(stages: list[Stage], retried: list[Failure]) -> int:
    failures = [failure for stage in stages for failure in stage.failures]
    skipped = sum(stage.skipped for stage in stages)
    print()
    for failure in retried:
        failure.show("Needed a second try")
    for failure in failures:
        failure.show("FAILED")
    if retried:
        print(f"{len(retried)} failed at first and passed at a second try")
    print(f"{sum(stage.passed for stage in stages)} passed, {len(failures)} failed"
          + (f", {skipped} skipped" if skipped else ""))
    return int(bool(failures))
