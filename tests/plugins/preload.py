"""Chooses the files that a guest copies into its memory before the tests begin.

Each opening of one of this machine's files, and each symbolic link on the way, is a round trip
through 9p. dwell has thirty libraries and starts five processes, so that would be much of a test's
time. On the instruction clock it would also be a wait whose length depends on this machine."""
import os
import shutil
from functools import cache
from pathlib import Path

from support.common import BUILD, libraries_of

TOOLS = ("sh", "cp", "curl", "env", "setpriv", "sleep", "taskset", "true", "python3")
WORKLOADS = ("workloads/*", "cases/*", "eval/shop", "zoom/*", "field/native/**/*")
MAX_WORKLOAD_BYTES = 1 << 20


def links_and_target(path):
    """Every symbolic link that opening it follows, and the file at the end."""
    for part in (*reversed(path.parents), path):
        if part.is_symlink():
            yield part
            yield from links_and_target(part.parent.resolve() / os.readlink(part) /
                                        path.relative_to(part))
            return
    yield path


@cache
def files_to_preload():
    programs = [BUILD / "dwell", *(shutil.which(name, path="/usr/bin") for name in TOOLS)]
    libraries = libraries_of(*programs)
    workloads = [path for pattern in WORKLOADS for path in BUILD.glob(pattern)
                 if path.is_file() and path.stat().st_size < MAX_WORKLOAD_BYTES]
    paths = map(Path, ["/bin/sh", "/etc/ld.so.cache", *programs, *libraries, *workloads])
    return sorted({os.path.normpath(file) for path in paths for file in links_and_target(path)})
