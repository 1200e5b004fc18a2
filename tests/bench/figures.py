"""How a benchmark shows a figure."""
import pytest

from support.common import Case

MB = 1_000_000


@pytest.mark.long
class Figures(Case):
    @staticmethod
    def show(what, figure):
        print(f"# {what}: {figure}", flush=True)

    def aim(self, what, value, most, form):
        """A miss fails the benchmark, but the other figures are still measured."""
        self.show(what, f"{form.format(value)} (aim: at most {form.format(most)})")
        if value > most:
            self.add_class_cleanup(pytest.fail, f"missed the aim: {what}", pytrace=False)
