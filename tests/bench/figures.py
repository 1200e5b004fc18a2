"""How a benchmark shows a figure."""
from common import TestCase

MB = 1_000_000


class Figures(TestCase):
    @staticmethod
    def show(what, figure):
        print(f"# {what}: {figure}", flush=True)

    def aim(self, what, value, most, form):
        """A miss fails the benchmark, but the other figures are still measured."""
        self.show(what, f"{form.format(value)} (aim: at most {form.format(most)})")
        with self.subTest(what):
            if value > most:
                self.fail("missed")
