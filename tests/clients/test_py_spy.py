"""What py-spy writes, as dwell's input."""
from clients.case import PROGRAMS, ClientTest
from support.common import Stacks, report, run

# One run can be over before py-spy has attached.
REPEATED = "for _ in range(20): __import__('runpy').run_path('words.py')"


class TestPySpy(ClientTest):
    def test_each_kind_of_raw_output_keeps_its_samples_and_names_the_function(self):
        path = self.home / "stacks"
        for options in (), ("--threads", "--subprocesses"), ("--function",), ("--nolineno",):
            # Its status is 1 if it finds that its child is gone before it has waited for it.
            run(PROGRAMS / "py-spy", "record", "-f", "raw", "-r", 500, *options, "-o", path,
                "--", "/usr/bin/python3", "-IS", "-c", REPEATED, cwd=self.root, check=False)
            own = Stacks.parse(path.read_text()).where(lambda stack: "add (" in stack[-1])
            first = report("top", path)["functions"][0]
            assert ((first["function"], first["file"], first["own"]) ==
                    ("add", "words.py", own.total()))
            path.unlink()
