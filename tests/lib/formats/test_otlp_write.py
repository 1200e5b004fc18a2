"""export --format otlp."""
from collections import Counter

import pytest

from support.common import CACHE, OUT, Case, dwell, run
from support.otlp import Request
from support.pyroscope import Pprof
from support.viewing import RECORDING

FLEET_PYTHON = CACHE / "fleet/bin/python3"
# Any field that these classes do not know would be lost on the way.
ROUND_TRIP = """
import sys
from opentelemetry.proto.collector.profiles.v1development import profiles_service_pb2
request = profiles_service_pb2.ExportProfilesServiceRequest()
request.ParseFromString(open(sys.argv[1], "rb").read())
request.DiscardUnknownFields()
open(sys.argv[1], "wb").write(request.SerializeToString())
print(sum(sum(sample.values) for resource in request.resource_profiles
          for sample in resource.scope_profiles[0].profiles[0].samples))
"""


class TestOtlpExport(Case):
    def export(self, name, metric="wall", source=RECORDING):
        path = self.scratch() / name
        dwell("export", source, "--format", name, "--metric", metric, "-o", path)
        return path

    @pytest.mark.parametrize("metric", ["wall", "cpu", "offcpu"])
    def test_it_holds_what_pprof_does(self, metric):
        found, expected = Counter(), Counter()
        for stack, value, labels in Pprof(self.export("pprof", metric).read_bytes()).samples:
            expected[stack, labels["service_name"], labels["thread"], labels["idle"]] += value
        for profile in Request(self.export("otlp", metric).read_bytes()).profiles:
            for stack, value, attributes in profile["samples"]:
                found[tuple(name for name, _ in stack), profile["resource"]["service.name"],
                      attributes["thread.name"], attributes["dwell.idle"]] += value
        assert found == expected != {}

    def test_processes_and_frames_follow_the_conventions(self):
        request = Request(self.export("otlp").read_bytes())
        resource = request.profiles[0]["resource"]
        assert resource["process.executable.path"].endswith(
            "/" + resource["process.executable.name"])
        assert resource["process.pid"] > 0 and resource["host.name"]
        kinds = {name: kind for profile in request.profiles for stack, *_ in profile["samples"]
                 for name, kind in stack}
        assert (kinds["main"], kinds["io_schedule"]) == ("native", "kernel")

    @pytest.mark.reads("grafana.dwell")
    def test_a_real_programs_files_have_their_build_ids(self):
        request = Request(self.export("otlp", source=OUT / "grafana.dwell").read_bytes())
        ids = [request.attributes_at(mapping[5]) for mapping in request.mappings]
        assert any(len(id.get("process.executable.build_id.gnu", "")) == 40 for id in ids)

    @pytest.mark.long
    def test_opentelemetrys_own_classes_read_all_of_it(self):
        path = self.export("otlp")
        ours = Request(path.read_bytes()).profiles
        total = int(run(FLEET_PYTHON, "-c", ROUND_TRIP, path).stdout)
        assert total == sum(value for profile in ours for _, value, _ in profile["samples"])
        assert Request(path.read_bytes()).profiles == ours
