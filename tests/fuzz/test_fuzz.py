"""A short, seeded run of libFuzzer on each parser that we wrote. FUZZ_RUNS makes it longer."""
import os
import struct

import pytest

from support.common import BUILD, Case, run


def go_table():
    """One function of 64 bytes, with another inlined into it."""
    names, files, values = b"main.f\0main.g\0", b"f.go\0\0\0\0", b"\0\x02\x20\x02\x20\0\0\0"
    entry = struct.pack("<9I4B7I", 0, 0, 0, 0, 1, 1, 1, 3, 0, 0, 0, 0, 4, 0, 0, 1, 0, 0, 0, 0)
    index = struct.pack("<4I", 0, 16, 64, 0)
    parts = [names, struct.pack("<2I", 0, 0), files, values, index + entry]
    offsets = [72 + sum(map(len, parts[:i])) for i in range(len(parts))]
    return struct.pack("<I4B8Q", 0xfffffff0, 0, 0, 1, 8, 1, 1, 4096, *offsets) + b"".join(parts)


def jitdump():
    header = struct.pack("<6I2Q", 0x4a695444, 1, 40, 62, 0, 1, 0, 0)
    load = struct.pack("<2IQ2I4Q", 0, 64, 0, 1, 1, 16, 16, 32, 0) + b"name\0\0\0\0"
    return header + load + struct.pack("<2IQ2I5Q", 1, 64, 0, 1, 1, 100, 16, 100, 32, 0)


def python_memory():
    """Python 3.12's layout, a frame, its code object, a string and a table of lines."""
    code, text, table = 152, 336, 384
    layout = struct.pack("<22I", 12, *[0] * 11, 16, 24, 32, 40, 0, 40, *[0] * 4)
    return b"".join([
        struct.pack("<12x2H16x", 1, 1), layout,
        struct.pack("<4Q", code, 0, text * 8 + table * 7, 0),
        struct.pack("<6Q136x", 1, 0, text, text, 7, table),
        struct.pack("<5Q8s", 1, 0, 1, 0, 0x64, b"f"),
        struct.pack("<4Q", 1, 0, 12, 0), b"\xf0\x03\x01\x01\x01\xd8\x04\x05\xe8\x42\x01\xf8"])


def unwinder_input():
    rule = struct.pack("<I2Hi2H88xi4B128x", 0, 1, 1, 16, 0x92, 7, -8, 16, 17, 1, 0)
    return bytes(range(8, 25)) + rule * 3


def pprof():
    def field(number, *parts):
        data = b"".join(parts)
        return bytes([number << 3 | 2, len(data)]) + data

    strings = [field(6, text) for text in (b"", b"cpu", b"nanoseconds", b"f", b"f.go", b"thread")]
    return b"".join([
        field(1, b"\x08\1\x10\2"), field(2, field(1, b"\1"), field(2, b"\7"), field(3, b"\x08\5")),
        field(3, b"\x08\1\x28\4"), field(4, b"\x08\1\x10\1", field(4, b"\x08\1\x10\3")),
        field(5, b"\x08\1\x10\3\x20\4"), *strings])


PERF_SCRIPT = b"""a b 7/8 [001] 5.000001: 1000 cpu-clock:u:
\t401200 f(int)+0x10 (/a (b))
\tffffffff81000000 g ([kernel.kallsyms])

a 8 [001] 5.1: sched:sched_switch: prev_comm=a prev_pid=8 prev_state=S ==> next_comm=b next_pid=9
b 9 [001] 5.2: sched:sched_waking: comm=a pid=8 prio=120 target_cpu=001
a 8 [001] 5.3: PERF_RECORD_SWITCH IN
"""


@pytest.mark.slow
class TestFuzz(Case):
    def fuzz(self, seed):
        corpus = self.scratch()
        (corpus / "seed").write_bytes(seed)
        runs = os.environ.get("FUZZ_RUNS", "30000")
        done = run(BUILD / "tests/fuzz", "-seed=1", f"-runs={runs}", "-max_len=3000", corpus,
                   f"-artifact_prefix={BUILD}/", timeout=None)
        assert f"Done {runs} runs" in done.stderr

    def test_the_unwinder(self):
        self.fuzz(b"u" + unwinder_input())

    def test_code_without_unwind_tables(self):
        self.fuzz(b"e\x55\x48\x89\xe5\x48\x83\xec\x20\x74\x05\xe8\0\0\0\0\xc9\xc3")

    def test_go_tables(self):
        self.fuzz(b"g" + go_table())

    def test_perf_maps(self):
        self.fuzz(b"m10 20 first\n0x18 40 second name\r\n80 8 half")

    def test_jitdump(self):
        self.fuzz(b"d" + jitdump())

    def test_code_that_a_jit_made(self):
        self.fuzz(b"l\x48\x83\xec\x18\x77\x02\xff\xe1\x41\x5a\x48\x89\xe5\x41\x52\xc3")

    def test_python_code_objects(self):
        self.fuzz(b"p" + python_memory())

    def test_what_a_worker_answers(self):
        self.fuzz(b"r" + struct.pack("<Q6I", 16, 7, 1, 0, 0, 40, 8) + b"f\0f.py\0")

    def test_pprof(self):
        self.fuzz(b"i" + pprof())

    def test_perf_script(self):
        self.fuzz(b"i" + PERF_SCRIPT)

    def test_folded_stacks(self):
        self.fuzz(b"i[main tid=12];p/A.f:3_[j];run (a.py:12);read_[k] 2\na;b 1.5\n")

    def test_source_files(self):
        self.fuzz(b"s/** One. Two */\nint f(char c = '\"') {\n}\n"
                  b"@a\ndef f(b):\n  \"\"\"Three\"\"\"\n")
