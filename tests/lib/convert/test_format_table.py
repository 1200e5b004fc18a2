"""Help, errors, routes and the download menu all list the same formats."""
import html
import json
import re

from support.common import dwell
from support.viewing import RECORDING, Viewing

FILES = {
    "pprof": ("application/octet-stream", "wall.pb.gz"),
    "folded": ("text/plain; charset=utf-8", None),
    "speedscope": ("application/json", "wall.speedscope.json"),
    "trace": ("application/json", "wall.trace.json"),
    "dot": ("text/vnd.graphviz; charset=utf-8", "wall.dot"),
    "otlp": ("application/x-protobuf", "wall.otlp.pb"),
    "html": ("application/octet-stream", "wall.html"),
    "dwell": ("application/octet-stream", "wall.dwell"),
}


class TestFormatTable(Viewing):
    @classmethod
    def setup_class(cls):
        cls.url, = cls.view()

    def test_help_and_errors_list_those_that_can_be_written(self):
        listed = re.search(r"--format FORMAT +(.*) or (\w+)\n", dwell("export", "--help").stdout)
        assert [*listed[1].split(", "), listed[2]] == list(FILES)
        refused = dwell("export", RECORDING, "--format", "perf", check=False)
        assert refused.returncode == 2
        assert refused.stderr.endswith(f"is not one of: {', '.join(FILES)}\n")

    def test_the_route_gives_each_its_type_and_name(self):
        for name, (media_type, file) in FILES.items():
            response = self.ask("GET", f"/debug/pprof/wall?format={name}", {})
            assert (response.status, response.getheader("Content-Type")) == (200, media_type)
            assert response.getheader("Content-Disposition") == (
                file and f'attachment; filename="{file}"')

    def test_the_page_is_told_them_with_the_whole_ones_first(self):
        page = self.ask("GET", "/", {}).body.decode()
        menu = json.loads(html.unescape(re.search('data-formats="(.*?)"', page)[1]))
        assert [entry["name"] for entry in menu] == [
            "html", "dwell", "pprof", "folded", "speedscope", "trace", "dot", "otlp"]
        assert [entry["name"] for entry in menu if entry["needs_runs"]] == ["trace"]
