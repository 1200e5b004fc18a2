"""Whether a process has probes in it."""
import os
import re
from pathlib import Path


def changed_bytes(pid):
    """How much of the program's code differs from its file, as it does under a probe."""
    code = next(line for line in Path(f"/proc/{pid}/maps").read_text().splitlines()
                if " r-xp " in line)
    start, end, offset = (int(number, 16) for number in
                          re.match(r"(\w+)-(\w+) \S+ (\w+)", code).groups())
    with open(f"/proc/{pid}/mem", "rb") as memory, open(f"/proc/{pid}/exe", "rb") as file:
        return sum(a != b for a, b in zip(os.pread(memory.fileno(), end - start, start),
                                          os.pread(file.fileno(), end - start, offset)))
