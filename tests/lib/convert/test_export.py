"""What an export holds: the selection's total, and no arguments unless asked."""
import base64
import ctypes
import gzip
import json
import os
import re
import sqlite3
import subprocess
import zlib
from contextlib import closing
from decimal import Decimal
from itertools import product

import pytest
from pytest import approx

from support.common import DWELL, OUT, Case, Stacks, dwell, report, run
from support.viewing import RECORDING, Viewing

KIOSK = OUT / "kiosk.dwell"
FORMATS = ("pprof", "folded", "speedscope", "trace", "dot", "html", "dwell")
ARGUMENT = b"--port=80"


def unzstd(blob):
    zstd, room = ctypes.CDLL("libzstd.so.1"), ctypes.create_string_buffer(1 << 22)
    size = zstd.ZSTD_decompress(room, ctypes.c_size_t(len(room)), blob, ctypes.c_size_t(len(blob)))
    assert size >= 0
    return room.raw[:size]


def unpacked(path, form):
    """The file's bytes, and after them all that is compressed in it."""
    data = path.read_bytes()
    if form == "pprof":
        return gzip.decompress(data)
    if form == "html":
        return data + zlib.decompress(base64.b64decode(re.search(rb"id=answers>([^<]*)", data)[1]))
    if form != "dwell":
        return data
    with closing(sqlite3.connect(path)) as db:
        blobs = re.findall(r"X'(28B52FFD\w+)'", "".join(db.iterdump()))
    return data + b"".join(unzstd(bytes.fromhex(blob)) for blob in blobs)


class TestArguments(Viewing):
    @classmethod
    def setup_class(cls):
        cls.url, = cls.view()
        cls.folder = cls.scratch()
        cls.add_class_cleanup(os.umask, os.umask(0o022))

    def exports(self, form, *options):
        """From a recording, through a server, and from its route."""
        paths = [self.folder / f"{way}{len(options)}.{form}" for way in ("file", "server", "route")]
        for path, source in zip(paths, (RECORDING, self.url)):
            dwell("export", source, "--since", "2000-01-01T00:00:00Z", "--format", form, *options,
                  "-o", path)
        query = "".join(f"&{option[2:]}=1" for option in options)
        paths[2].write_bytes(self.ask("GET", f"/debug/pprof/wall?format={form}{query}", {}).body)
        return paths

    def test_no_format_holds_them(self):
        for form in FORMATS:
            for path in self.exports(form):
                assert b"web" in unpacked(path, form), path
                assert ARGUMENT not in unpacked(path, form), path

    def test_a_recording_loses_nothing_else(self):
        threads = report("threads", RECORDING)["threads"]
        assert (report("threads", self.exports("dwell")[0])["threads"] ==
                [{**each, "argv": None, "argv_truncated": False} for each in threads])

    def test_they_can_be_asked_for_and_then_the_file_is_private(self):
        for form in "html", "dwell":
            paths = self.exports(form, "--keep-argv")
            for path in paths:
                assert ARGUMENT in unpacked(path, form), path
            assert [path.stat().st_mode & 0o777 for path in paths[:2]] == [0o600] * 2
        assert self.exports("html")[0].stat().st_mode & 0o777 == 0o644
        self.assert_refused(dwell("export", RECORDING, "--format", "trace", "--keep-argv",
                                  check=False), 2, "only html and dwell")

    def test_a_file_that_was_there_becomes_private_too(self):
        words = [DWELL, "export", RECORDING, "--format", "html", "--keep-argv"]
        old, linked, redirected, link = (self.folder / name for name in "abcd")
        for path in old, linked:
            path.write_text("old")
        link.symlink_to(linked)
        for path in old, link:
            run(*words, "-o", path)
        with open(redirected, "wb") as out:
            subprocess.run(words, stdout=out, stderr=subprocess.DEVNULL, check=True)
        for path in old, linked, redirected:
            assert ARGUMENT in unpacked(path, "html")
            assert path.stat().st_mode & 0o777 == 0o600, path


def slices(*options):
    events = json.loads(dwell("export", KIOSK, "--format", "trace", *options).stdout,
                        parse_float=Decimal)["traceEvents"]
    return [event for event in events if event.get("dur")]


def state_ns(events, name):
    return sum(1000 * each["dur"] for each in events
               if each["cat"] == "state" and each["name"] == name)


@pytest.mark.reads("kiosk.dwell")
class TestIdleWaits(Case):
    def total(self, form, *options):
        path = self.scratch() / "export"
        dwell("export", KIOSK, "--format", form, *options, "-o", path)
        if form == "folded":
            return Stacks.parse(path.read_text()).total()
        if form == "speedscope":
            return sum(json.loads(path.read_text())["profiles"][0]["weights"])
        return report("top", path, "--idle")["total"]

    def test_they_are_included_unless_refused(self):
        for metric in "wall", "syscall":
            shown, whole = (report("top", KIOSK, "--metric", metric, *more)["total"]
                            for more in ((), ("--idle",)))
            assert shown < whole
            for form in "pprof", "folded", "speedscope":
                assert self.total(form, "--metric", metric) == whole, form
                assert self.total(form, "--metric", metric, "--no-idle") == shown, form

    def test_a_trace_is_empty_where_the_time_does_not_count(self):
        whole, busy = slices(), slices("--no-idle")
        hidden_ns = report("top", KIOSK)["quality"]["idle_hidden_ns"]
        assert (float(state_ns(whole, "blocked") - state_ns(busy, "blocked")) ==
                approx(hidden_ns, abs=hidden_ns / 20))  # Short waits are only sampled.
        running = slices("--metric", "cpu")
        assert {each["name"] for each in running if each["cat"] == "state"} == {"running"}
        for events in busy, running:
            assert state_ns(events, "running") == state_ns(whole, "running")
            assert "handle_order" in {each["name"] for each in events}
        gone = [each for each in whole if each["cat"] == "state" and each not in busy]
        calls = [each for each in busy if each["cat"] != "state"]
        for wait, call in product(gone, calls):
            if wait["tid"] % 10**9 == call["tid"]:
                assert call["ts"] + call["dur"] <= wait["ts"] or call[
                    "ts"] >= wait["ts"] + wait["dur"], (wait, call)
