"""`dwell view` with several files."""
import json
import shutil
from urllib.parse import urlencode

from support.common import SECOND, Stacks, dwell, folded, instant_ns, length_ns, report
from support.viewing import RECORDING, Viewing


class TestSources(Viewing):
    @classmethod
    def setup_class(cls):
        folder = cls.scratch()
        cls.whole = report("top", RECORDING)
        cls.part, cls.namesake = folder / "a & b.dwell", folder / RECORDING.name
        middle = instant_ns(cls.whole["window"]["start"]) + length_ns(cls.whole["window"]) // 2
        dwell("export", RECORDING, "--until", middle // SECOND, "--format", "dwell",
              "-o", cls.part)
        shutil.copy(cls.part, cls.namesake)
        cls.url, = cls.view(cls.part, cls.namesake, cls.part)

    def get(self, path, status=200, **parameters):
        response = self.ask("GET", f"{path}?{urlencode(parameters)}", {})
        assert response.status == status, response.body
        return response.body.decode()

    def api(self, name, status=200, **parameters):
        return json.loads(self.get(f"/api/v1/{name}", status, **parameters))

    def test_each_file_has_a_name_of_its_own(self):
        sources = self.api("sources")["sources"]
        assert [(source["name"], source["path"]) for source in sources] == [
            (str(RECORDING), str(RECORDING)), ("a & b.dwell", str(self.part)),
            (str(self.namesake), str(self.namesake)), ("a & b.dwell (2)", str(self.part))]
        for edge in "start", "end":
            assert sources[0][edge] == self.whole["window"][edge]

    def test_routes_answer_for_the_file_that_is_named(self):
        part = report("top", self.part)
        assert part["total"] != self.whole["total"]
        assert self.api("top") == self.whole
        assert self.api("top", source=self.part.name) == part
        assert Stacks.parse(self.get("/debug/pprof/wall", source=self.part.name,
                                     format="folded")) == folded(self.part)

    def test_one_file_is_compared_with_another(self):
        for name in "diff", "rank":
            assert (self.api(name, baseline=self.part.name) ==
                    report(name, RECORDING, "--baseline", self.part))

    def test_wrong_names_and_places_are_refused(self):
        assert "/api/v1/sources" in self.api("top", 404, source="b")["error"]["message"]
        self.api("diff", 404, baseline=self.part)
        self.api("top", 400, baseline=self.part.name)
        self.api("rank", 400, baseline=self.part.name, slow=1)
