"""No name in a profile can put a control character into anything that is read in a terminal."""
import json
import re
import subprocess
import urllib.error
import urllib.parse
import urllib.request

from support.common import DWELL, Case, dwell

# ESC, BEL, backspace, DEL, C1's CSI in UTF-8, and the same as a byte that is no UTF-8.
CONTROLS = b"\x1b[2J\x07\x08\x7f\xc2\x9b1m\x9b"
TOKEN = "a-token-that-only-this-test-knows"
CPU = "process_cpu:cpu:nanoseconds:cpu:nanoseconds"
REPORTS = "rank", "explain", "tree", "top", "threads", "labels", "cpus"
FORMATS = "folded", "speedscope", "trace", "dot", "html"


def perf_script():
    frames = b"\t1189 work%b+0x19 (/bin/app%b)\n\t1200 main+0x20 (/bin/app)\n" % (
        CONTROLS, CONTROLS)
    return b"".join(b"a%b 7/7 [001] 5.%03d000: 1000000 %b:\n%b\n" % (CONTROLS, i, event, frames)
                    for i in range(20) for event in (b"cpu-clock", b"odd" + CONTROLS))


class TestControls(Case):
    @classmethod
    def setup_class(cls):
        cls.folder = cls.scratch()
        cls.path = cls.folder / "profile\x1b[2J"
        cls.path.write_bytes(perf_script())

    def assert_harmless(self, output, what):
        assert output, what
        assert not re.search("[\0-\x08\x0b-\x1f\x7f-\x9f]", output.decode()), what

    def assert_prints_harmless(self, *command, status=0):
        done = subprocess.run(command, capture_output=True)
        assert done.returncode == status, done.stderr
        self.assert_harmless(done.stdout + done.stderr, command)
        return done.stdout.decode()

    def test_reports_exports_and_errors(self):
        for report in REPORTS:
            self.assert_prints_harmless(DWELL, report, self.path)
            self.assert_prints_harmless(DWELL, report, self.path, "--json")
        self.assert_prints_harmless(DWELL, "diff", self.path, self.path)
        for format in FORMATS:
            self.assert_prints_harmless(DWELL, "export", self.path, "--format", format, "-o", "-")
        self.assert_prints_harmless(DWELL, "rank", self.path, "--metric", CONTROLS, status=2)
        self.assert_prints_harmless(DWELL, "rank", CONTROLS, status=1)

    def test_json_keeps_the_name(self):
        text = dwell("export", self.path, "--format", "speedscope", "-o", "-").stdout
        assert "work\x1b[2J\x07\x08\x7f\x9b1m" in str.join("", (
            frame["name"] for frame in json.loads(text)["shared"]["frames"]))

    def test_what_go_tool_pprof_prints(self):
        dwell("export", self.path, "--format", "pprof", "-o", self.folder / "out.pprof")
        assert r"work\x1b[2J" in self.assert_prints_harmless(
            "go", "tool", "pprof", "-raw", self.folder / "out.pprof")

    def test_bodies_and_headers(self):
        (self.folder / "tokens").touch(0o600)
        (self.folder / "tokens").write_text(f"read {TOKEN}\n")
        view = self.cleanups.enter_context(subprocess.Popen(
            [DWELL, "view", self.path, "--listen", "127.0.0.1:0", "--token-file",
             self.folder / "tokens"], stderr=subprocess.PIPE, text=True))
        self.add_cleanup(view.terminate)
        url = next(line for line in view.stderr if "listening on" in line).split()[-1]
        odd = urllib.parse.quote(CONTROLS)
        graph = json.dumps({"profileTypeID": CPU}).encode()
        for path, body, status in (
                *((f"/api/v1/{report}", None, 200) for report in (*REPORTS, "status")),
                *((f"/debug/pprof/profile?format={format}", None, 200) for format in FORMATS),
                (f"/pyroscope/render?query={CPU}", None, 200),
                ("/querier.v1.QuerierService/SelectMergeStacktraces", graph, 200),
                ("/querier.v1.QuerierService/Series", b"{}", 200),
                (f"/api/v1/rank?comm={odd}", None, 400),
                (f"/api/v1/rank?metric={odd}", None, 400),
                (f"/debug/pprof/profile?{odd}=1", None, 400), (f"/{odd}", None, 404)):
            request = urllib.request.Request(url + path, body, {
                "Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"})
            try:
                answer = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
            except urllib.error.HTTPError as error:
                answer = error
            with answer:
                assert answer.status == status, path
                headers = " ".join(answer.headers.values()).encode("latin-1")
                self.assert_harmless(headers + answer.read(), path)
