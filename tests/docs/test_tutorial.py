"""The commands of docs/tutorial.md, typed into one shell as a new user would."""
import re

from support.common import DWELL, OUT, ROOT, run
from support.live import LiveTest

# A command, and the output that is shown below it.
STEP = re.compile(r"^\$ (.*)\n((?:(?!\$ |```).*\n)*)", re.MULTILINE)
# What a reader takes from an answer: a finding's function, a marked line, a deadlock.
CLAIM = re.compile(r"^ (1)\. \+?[\d.]+% +(\S+)|(>) +(\d+  .*)|^(Deadlock):", re.MULTILINE)
# The daemon's history and socket must not be left for later tests.
INSTALL = f"""set -e
for folder in /var/lib /run /usr/local/bin; do mount -t tmpfs none $folder; done
ln -s {DWELL} /usr/local/bin/dwell
PATH=/usr/local/bin:$PATH
trap 'kill $(jobs -p) 2>/dev/null; wait' EXIT
dwell serve 2>/dev/null &
until dwell labels >/dev/null 2>&1; do kill -0 %1; sleep 1; done
"""


class TestTutorial(LiveTest):
    def test_each_command_gives_the_answer_that_is_shown(self):
        steps = STEP.findall((ROOT / "docs/tutorial.md").read_text())
        script = INSTALL + "".join(f"echo '$ {command}'\n{command}\n" for command, _ in steps)
        transcript = run("unshare", "--mount", "bash", "-c", script, cwd=ROOT).stdout
        (OUT / "tutorial.txt").write_text(transcript)

        answers = STEP.findall(transcript)
        assert [command for command, _ in answers] == [command for command, _ in steps]
        for (command, shown), (_, printed) in zip(steps, answers):
            claims = CLAIM.findall(shown)
            assert bool(claims) == bool(shown), command
            assert set(claims) <= set(CLAIM.findall(printed)), printed
