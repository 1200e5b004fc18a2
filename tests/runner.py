"""Runs Python tests and prints a TAP line for each: runner.py FOLDER... | MODULE.CLASS.TEST..."""
import sys
import time
import unittest
from pathlib import Path

TESTS = Path(__file__).resolve().parent


class TapResult(unittest.TestResult):
    def __init__(self):
        super().__init__()
        self.last = time.monotonic()

    def report(self, verdict, test, detail="", error=None):
        now = time.monotonic()
        print(f"{verdict} {test.id()} ({now - self.last:.1f} s){detail}", flush=True)
        self.last = now
        for line in self._exc_info_to_string(error, test).splitlines() if error else []:
            print("#   " + line[:2000], flush=True)

    def addSuccess(self, test):
        self.report("ok", test)

    def addSkip(self, test, reason):
        self.report("ok", test, f" # SKIP {reason}")

    def addFailure(self, test, err):
        super().addFailure(test, err)
        self.report("not ok", test, error=err)

    addError = addFailure

    def addSubTest(self, test, subtest, err):
        if err:
            self.addFailure(subtest, err)


def load(name):
    if (TESTS / name).is_dir():
        return unittest.defaultTestLoader.discover(TESTS / name, top_level_dir=TESTS)
    return unittest.defaultTestLoader.loadTestsFromName(name)


if __name__ == "__main__":
    result = TapResult()
    unittest.TestSuite(map(load, sys.argv[1:])).run(result)
    sys.exit(not result.wasSuccessful())
