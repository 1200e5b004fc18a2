"""What Grafana asks, put to `dwell view` by a real Connect client, in both encodings."""
import base64
import json
import os
import re
import subprocess
import urllib.error
import urllib.parse
import urllib.request
from collections import Counter
from pathlib import Path

import pytest

from support import common
from support.common import BUILD, DWELL, MS, OUT, ROOT, Stacks, folded, instant_ns, report, run
from support.pyroscope import varint

HERE = Path(__file__).parent
RECORDING = OUT / "grafana.dwell"
NODE = {**os.environ, "NODE_PATH": str(BUILD / "npm/node_modules")}
QUERIER = "/querier.v1.QuerierService/"
TYPES = {
    "cpu": "process_cpu:cpu:nanoseconds:cpu:nanoseconds",
    "offcpu": "offcpu:offcpu:nanoseconds:offcpu:nanoseconds",
    "wall": "wall:wall:nanoseconds:wall:nanoseconds",
    "syscall": "syscall:syscall:nanoseconds:syscall:nanoseconds",
    "spawn": "spawn:spawn:count:spawn:count",
    "task": "task:task:nanoseconds:task:nanoseconds",
}
ALL = '{idle=~".*"}'
TOKEN = "a-token-that-only-this-test-knows"
BASIC = "Basic " + base64.b64encode(f"grafana:{TOKEN}".encode()).decode()

# The client's schema is made from our .proto files, so it would share their mistakes. These are the
# fields as Pyroscope numbers them. `go tool pprof` checks those of a profile.
HEAD = "1 profile_typeID:string, 2 label_selector:string, 3 start:int64, 4 end:int64"
PAIRS = "{1 name:string, 2 value:string}*"
STACKS = ("stack_trace_selector:{1 call_site:{1 name:string}*, "
          "2 go_pgo:{1 keep_locations:uint32, 2 aggregate_callees:bool}, 3 frame_filter:{"
          "1 include_function_names:string*, 2 exclude_function_names:string*, "
          "3 include_function_name_regexes:string*, 4 exclude_function_name_regexes:string*}}")
MERGE = (f"{HEAD}, 5 max_nodes:int64, 6 format:enum, 7 {STACKS}, 8 profile_id_selector:string*, "
         "10 trace_id_selector:string*, 11 span_selector:string*, "
         "9 async:{1 request_id:string, 2 type:enum}")
GRAPH = ("1 flamegraph:{1 names:string*, 2 levels:{1 values:int64*}*, 3 total:int64, "
         "4 max_self:int64, 5 leftTicks:int64, 6 rightTicks:int64}, 2 tree:bytes, "
         "3 dot:string, 5 pprof:{1 profile:{}}")
WIRE = {
    "GetProfileStats": ["", "1 data_ingested:bool, 2 oldest_profile_time:int64, "
                            "3 newest_profile_time:int64"],
    "ProfileTypes": ["1 start:int64, 2 end:int64",
                     "1 profile_types:{1 ID:string, 2 name:string, 4 sample_type:string, "
                     "5 sample_unit:string, 6 period_type:string, 7 period_unit:string}*"],
    "LabelNames": ["1 matchers:string*, 2 start:int64, 3 end:int64", "1 names:string*"],
    "LabelValues": ["1 name:string, 2 matchers:string*, 3 start:int64, 4 end:int64",
                    "1 names:string*"],
    "Series": ["1 matchers:string*, 2 label_names:string*, 3 start:int64, 4 end:int64",
               f"2 labels_set:{{1 labels:{PAIRS}}}*"],
    "SelectSeries": [f"{HEAD}, 5 group_by:string*, 6 step:double, 7 aggregation:enum, 8 {STACKS}, "
                     "9 limit:int64, 10 exemplar_type:enum",
                     f"1 series:{{1 labels:{PAIRS}, "
                     "2 points:{1 value:double, 2 timestamp:int64}*}*"],
    "SelectMergeStacktraces": [MERGE, GRAPH],
    "Diff": [f"1 left:{{{MERGE}}}, 2 right:{{{MERGE}}}", GRAPH],
    "SelectMergeProfile": [f"{HEAD}, 5 max_nodes:int64, 6 {STACKS}, 7 profile_id_selector:string*, "
                           "8 trace_id_selector:string*", ""],
}


def nodes(graph, sides=1):
    """(path, totals, own weights), depth first. Like Grafana, it finds parents by position."""
    width = 3 * sides + 1
    found, parents = [], []
    for depth, level in enumerate(graph["levels"]):
        values = list(map(int, level["values"] if isinstance(level, dict) else level))
        row, end = [], 0
        for *numbers, name in (values[i:i + width] for i in range(0, len(values), width)):
            start = end + sum(numbers[0::3])
            end = start + sum(numbers[1::3])
            path = ()
            if depth:
                parent, = (path for path, left, right in parents if left <= start and end <= right)
                path = (*parent, graph["names"][name])
            row.append((path, start, end))
            found.append((start, depth, path, numbers[1::3], numbers[2::3]))
        parents = row
    return [node[2:] for node in sorted(found)]


def stacks(graph, side=0, sides=1):
    return Stacks({path: own[side] for path, _, own in nodes(graph, sides) if own[side]})


def tree_stacks(data):
    """As Pyroscope's UnmarshalTree reads them."""
    found, parents, at = Stacks(), [()], 0
    while parents:
        length, at = varint(data, at)
        path = (*parents.pop(), data[at:at + length].decode())
        own, at = varint(data, at + length)
        children, at = varint(data, at)
        parents += [path] * children
        if own:
            found[path[1:]] = own
    return found


def labels(entry):
    return {pair["name"]: pair["value"] for pair in entry.get("labels", [])}


def points(series):
    return {int(point["timestamp"]): point.get("value", 0) for point in series["points"]}


@pytest.mark.reads("grafana.dwell")
class TestGrafana(common.Case):
    @classmethod
    def start(cls, *command, **options):
        process = subprocess.Popen([str(word) for word in command], text=True, **options)
        cls.add_class_cleanup(cls.finish, process)
        return process

    @staticmethod
    def finish(process):
        """The sanitizers report leaks in the exit status."""
        if not process.stdin:
            process.terminate()
        _, log = process.communicate(timeout=60)
        if process.returncode:
            raise AssertionError(f"{process.args} exited with {process.returncode}: {log}")

    @classmethod
    def setup_class(cls):
        folder = cls.scratch()
        (folder / "tokens").touch(0o600)
        (folder / "tokens").write_text(f"read {TOKEN}\n")
        view = cls.start(DWELL, "view", RECORDING, "--listen", "127.0.0.1:0", "--token-file",
                         folder / "tokens", stderr=subprocess.PIPE)
        cls.url = next(line for line in view.stderr if "listening on" in line).split()[-1]
        run("protoc-c", f"-I{ROOT / 'proto'}", "--include_imports", f"-o{folder / 'schema'}",
            "querier.proto")
        cls.client = cls.start("node", HERE / "connect.js", folder / "schema", cls.url, BASIC,
                               stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=NODE)
        cls.schema = json.loads(cls.client.stdout.readline())
        window = report("labels", RECORDING)["window"]
        cls.start_ms = instant_ns(window["start"]) // MS
        cls.end_ms = -(-instant_ns(window["end"]) // MS)
        # The workload runs for over a second after it has started its last thread.
        cls.middle_ms = 300 + max(instant_ns(thread["start"]) // MS
                                  for thread in report("threads", RECORDING)["threads"]
                                  if thread["comm"] == "pool")
        cls.exports = {metric: folded(RECORDING, "--metric", metric) for metric in TYPES}

    def outcome(self, method, request):
        print(json.dumps([method, request]), file=self.client.stdin, flush=True)
        in_protobuf, in_json = json.loads(self.client.stdout.readline())
        assert in_protobuf == in_json
        return in_json

    def call(self, method, **request):
        outcome = self.outcome(method, request)
        assert "reply" in outcome
        return outcome["reply"]

    def query(self, metric="wall", selector=ALL, **more):
        return {"profileTypeID": TYPES[metric], "labelSelector": selector, "start": self.start_ms,
                "end": self.end_ms, **more}

    def graph(self, *query, **more):
        reply = self.call("SelectMergeStacktraces", **self.query(*query, **more))
        return reply.get("flamegraph", {"levels": []})

    def timelines(self, *query, **more):
        """Up to a whole step past the recording's end, so that the points hold all of it."""
        more = {"step": 0.25, "end": self.end_ms + 250, **more}
        return self.call("SelectSeries", **self.query(*query, **more))["series"]

    def values(self, name, *matchers):
        return self.call("LabelValues", name=name, matchers=matchers).get("names", [])

    def http(self, path, body=None, content_type="application/json", **headers):
        """The status, the content type and the body."""
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        request = urllib.request.Request(self.url + path, data, {
            "Content-Type": content_type, "Authorization": BASIC, **headers})
        try:
            response = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return response.status, response.headers["Content-Type"], response.read()

    def fetch(self, path, body=None):
        status, _, text = self.http(path, body)
        assert status == 200, text
        return json.loads(text)

    def test_our_schema_has_pyroscopes_field_numbers(self):
        profile = self.schema["SelectMergeProfile"][1]
        assert {name: [side.replace(profile, "") for side in sides]
                for name, sides in self.schema.items()} == WIRE

    def test_the_health_check_lists_the_types(self):
        types = self.call("ProfileTypes", start=1000, end=4000)["profileTypes"]
        assert [kind.pop("ID") for kind in types] == list(TYPES.values())
        assert [":".join(kind.values()) for kind in types] == list(TYPES.values())

    def test_drilldown_finds_data_settings_and_services(self):
        assert (self.call("GetProfileStats") ==
                {"dataIngested": True, "oldestProfileTime": str(self.start_ms),
                 "newestProfileTime": str(self.end_ms)})
        settings = "/settings.v1.SettingsService/Get"
        assert self.fetch(settings, {}) == {}
        assert self.http(settings, b"", "application/proto") == (200, "application/proto", b"")
        reply = self.call("Series", start=self.start_ms, end=self.end_ms,
                          labelNames=["service_name", "__profile_type__"])
        sets = list(map(labels, reply["labelsSet"]))
        assert {found["__profile_type__"] for found in sets} == set(TYPES.values())
        assert {found["__profile_type__"] for found in sets
                if found["service_name"] == "pool"} == set(TYPES.values()) - {TYPES["task"]}
        for found in sets:
            selector = f'{{service_name="{found["service_name"]}",}}'
            assert self.graph("wall", selector,
                              profileTypeID=found["__profile_type__"])["levels"], found

    def test_each_flame_graph_equals_the_export(self):
        for metric, exported in self.exports.items():
            graph = self.graph(metric)
            assert exported.total() > 0, metric
            assert stacks(graph) == exported, metric
            assert ((graph["names"][0], int(graph["total"]), int(graph["maxSelf"])) ==
                    ("total", exported.total(), max(exported.values())))

    def test_selectors_and_times_pick_what_the_commands_pick(self):
        pid = self.values("pid", '{comm="pool"}')[0]
        for matchers, options in (
                ('comm="pool"', ("--comm", "pool")),
                ("comm!~'po.*', no_such_label=\"\"", ("--select", '{comm!="pool"}')),
                (f'"pid"=`{pid}`, __name__="wall"', ("--pid", pid)),
                (f'state="runnable", __profile_type__="{TYPES["wall"]}"', ("--metric", "runnable")),
                ('syscall!=""', ("--metric", "syscall"))):
            found = stacks(self.graph("wall", f'{{idle=~".*", {matchers}}}'))
            assert found, matchers
            assert found == folded(RECORDING, *options), matchers
        assert (stacks(self.graph(start=self.middle_ms)) ==
                folded(RECORDING, "--since", self.middle_ms))

    def test_what_selects_nothing_has_no_graph(self):
        for more in ({"labelSelector": '{no_such_label="x"}'}, {"start": 1000, "end": 4000},
                     {"start": self.middle_ms, "end": self.middle_ms},
                     {"start": str(2**63 - 2), "end": str(2**63 - 1)}):
            assert self.call("SelectMergeStacktraces", **self.query(**more)) == {}
        assert self.call("SelectSeries", **self.query("cpu", '{pid="0"}', step=1)) == {}

    def test_idle_waits_are_hidden_unless_the_label_is_named(self):
        shown, idle = stacks(self.graph("wall", "{}")), stacks(self.graph("wall", '{idle="true"}'))
        top = report("top", RECORDING)
        assert (shown.total(), idle.total()) == (top["total"], top["quality"]["idle_hidden_ns"])
        assert idle.through("wait_for_jobs").total() > 0
        assert shown.through("update_table").total() > 0
        assert ({labels(series)["idle"]: sum(points(series).values())
                 for series in self.timelines("wall", "{}", groupBy=["idle"])} ==
                {"false": shown.total(), "true": idle.total()})

    def test_labels_and_their_values(self):
        names = self.call("LabelNames", matchers=[""])["names"]
        known = {name: values for name, values in report("labels", RECORDING)["labels"].items()
                 if values}
        assert names == sorted([*known, "state", "syscall", "idle", "__name__", "__profile_type__"])
        assert self.values("comm") == sorted({path[0] for path in self.exports["wall"]})
        assert self.values("comm", '{comm="sh"}', '{comm="pool"}') == ["pool", "sh"]
        assert self.values("state", TYPES["offcpu"] + "{}") == ["blocked", "runnable"]
        assert self.values("state", f'{{__profile_type__="{TYPES["cpu"]}", }}') == ["running"]
        assert "futex" in self.values("syscall", '{comm="pool"}')
        assert self.values("no_such_label") == []

    def test_each_point_is_the_sum_of_the_step_before_it(self):
        for metric, exported in self.exports.items():
            series, = self.timelines(metric)
            assert list(points(series)) == list(range(self.start_ms + 250, self.end_ms + 250, 250))
            assert sum(points(series).values()) == exported.total(), metric
        series, = self.timelines(start=self.middle_ms - 250)
        assert points(series)[self.middle_ms + 250] == folded(
            RECORDING, "--since", self.middle_ms, "--until", self.middle_ms + 250).total()

    def test_timelines_are_grouped_and_limited_to_the_largest(self):
        processes = Counter()
        for path, value in self.exports["wall"].items():
            processes[path[0]] += value
        for limit in (None, 2):
            found = self.timelines(groupBy=["comm", "no_such_label"], limit=limit)
            assert ([(labels(series), sum(points(series).values())) for series in found] ==
                    [({"comm": name}, value) for name, value in processes.most_common(limit)])

    def test_max_nodes_keeps_the_widest_and_every_total(self):
        whole = {path: totals for path, totals, _ in nodes(self.graph())}
        graph = self.graph(maxNodes=20)
        kept = {path: totals for path, totals, _ in nodes(graph) if "other" not in path}
        assert len(kept) == 1 + 20
        assert kept == {path: whole[path] for path in kept}
        assert min(kept.values()) >= max(whole[path] for path in whole.keys() - kept)
        assert stacks(graph).total() == self.exports["wall"].total()
        assert self.graph(maxNodes=-1) == self.graph()

    def site(self):
        """The path to handle_request, as Drilldown sends it, and the stacks that begin so."""
        stack, _ = self.exports["wall"].through("handle_request", "main").most_common(1)[0]
        path = stack[:stack.index("handle_request") + 1]
        return ({"callSite": [{"name": name} for name in path]},
                self.exports["wall"].where(lambda other: other[:len(path)] == path))

    def test_stacks_are_selected_by_their_start_and_by_their_frames(self):
        wall = self.exports["wall"]
        for selector, expected in (
                self.site(),
                ({"frameFilter": {"includeFunctionNames": ["main", "handle_request"],
                                  "excludeFunctionNames": ["update_table"]}},
                 wall.through("main", "handle_request").where(lambda s: "update_table" not in s)),
                ({"frameFilter": {"includeFunctionNameRegexes": ["for_job|^compact_table$"],
                                  "excludeFunctionNameRegexes": ["^compact"]}},
                 wall.through("wait_for_jobs"))):
            assert expected, selector
            assert stacks(self.graph(stackTraceSelector=selector)) == expected
            series, = self.timelines(stackTraceSelector=selector)
            assert sum(points(series).values()) == expected.total()

    def test_a_diff_holds_both_sides(self):
        left, right = self.query(end=self.middle_ms), self.query(start=self.middle_ms)
        graph = self.call("Diff", left=left, right=right)["flamegraph"]
        sides = [folded(RECORDING, edge, self.middle_ms) for edge in ("--until", "--since")]
        assert [stacks(graph, side, 2) for side in (0, 1)] == sides
        assert ([int(graph[key]) for key in ("leftTicks", "rightTicks", "total")] ==
                [sides[0].total(), sides[1].total(), self.exports["wall"].total()])

        older = self.fetch("/pyroscope/render-diff?" + urllib.parse.urlencode({
            "leftQuery": TYPES["wall"] + ALL, "leftFrom": self.start_ms,
            "leftUntil": self.middle_ms, "rightQuery": TYPES["wall"] + ALL,
            "rightFrom": self.middle_ms, "rightUntil": self.end_ms, "max-nodes": 16384}))
        assert nodes(older["flamebearer"], 2) == nodes(graph, 2)
        assert ((older["metadata"]["format"], older["leftTicks"], older["rightTicks"]) ==
                ("double", sides[0].total(), sides[1].total()))

        nothing = self.query("wall", '{pid="0"}')
        empty = self.call("Diff", left=nothing, right=nothing)["flamegraph"]
        assert nodes(empty, 2) == [((), [0, 0], [0, 0])]

    def test_drilldowns_json_export(self):
        answer = self.fetch("/pyroscope/render?" + urllib.parse.urlencode({
            "query": TYPES["cpu"] + "{}", "from": "now-30d", "format": "json"}))
        assert stacks(answer["flamebearer"]) == self.exports["cpu"]
        assert answer["metadata"] == {"format": "single", "name": "cpu", "units": "samples",
                                      "sampleRate": 10**9}

    def test_function_details_have_lines_and_the_weight_first(self):
        selector, expected = self.site()
        profile = self.call("SelectMergeProfile", **self.query(stackTraceSelector=selector))
        text = profile["stringTable"]
        assert [text[int(kind["unit"])] for kind in profile["sampleType"]] == ["nanoseconds"]
        assert sum(int(sample["value"][0]) for sample in profile["sample"]) == expected.total()
        function, = (f for f in profile["function"] if text[int(f["name"])] == "handle_request")
        source = (ROOT / "tests/workloads/pool.c").read_text().splitlines()
        assert ("\tupdate_table();" in
                {source[int(line["line"]) - 1] for location in profile["location"]
                 for line in location["line"] if line["functionId"] == function["id"]})
        # Drilldown's own request mixes the spellings, and has its times as numbers.
        assert profile == self.fetch(QUERIER + "SelectMergeProfile", {
            "profile_typeID": TYPES["wall"], "label_selector": ALL, "start": self.start_ms,
            "end": self.end_ms, "stackTraceSelector": {"call_site": selector["callSite"]},
            "maxNodes": 65000, "unknown": []})

    def test_profilecli_gets_pprof_and_trees(self):
        for metric, exported in self.exports.items():
            reply = self.call("SelectMergeStacktraces", **self.query(metric, format=4))
            assert reply == {"pprof": {
                "profile": self.call("SelectMergeProfile", **self.query(metric))}}
            assert sum(int(sample["value"][0])
                       for sample in reply["pprof"]["profile"]["sample"]) == exported.total()
            tree = self.call("SelectMergeStacktraces", **self.query(metric, format=2))["tree"]
            assert tree_stacks(base64.b64decode(tree)) == exported
        nothing = self.query("cpu", '{pid="0"}')
        assert ("sample" not in
                self.call("SelectMergeStacktraces", **nothing, format=4)["pprof"]["profile"])
        for format in 2, 3:
            assert self.call("SelectMergeStacktraces", **nothing, format=format) == {}

    def test_a_merged_profile_says_which_samples_are_idle(self):
        profile = self.call("SelectMergeProfile", **self.query())
        text, sums = profile["stringTable"], Counter()
        for sample in profile["sample"]:
            idle, = (text[int(label["str"])] for label in sample["label"]
                     if text[int(label["key"])] == "idle")
            sums[idle] += int(sample["value"][0])
        top = report("top", RECORDING)
        assert sums == {"false": top["total"], "true": top["quality"]["idle_hidden_ns"]}

    def test_graphviz_reads_a_call_graph_of_at_most_so_many_nodes(self):
        dot = self.call("SelectMergeStacktraces", **self.query(format=3, maxNodes=5))["dot"]
        assert run("dot", "-Tplain", input=dot).stdout.count("\nnode ") == 5
        assert self.http("/pyroscope/render?" + urllib.parse.urlencode({
            "query": TYPES["wall"] + ALL, "format": "dot", "max-nodes": 5, "aggregation": "sum"})
                         ) == (200, "text/plain; charset=utf-8", dot.encode())

    def test_fields_that_ask_for_nothing_more_change_nothing(self):
        assert self.timelines(exemplarType=2) == self.timelines()
        assert self.graph(**{"async": {"type": 0}}) == self.graph()

    def test_go_tool_pprof_reads_a_pruned_export(self):
        path = self.scratch() / "merged.pb"
        request = run("protoc-c", f"-I{ROOT / 'proto'}", "--encode=querier.v1.PprofRequest",
                      "querier.proto", encoding="latin-1",
                      input=f'profile_typeID: "{TYPES["spawn"]}" max_nodes: 3').stdout
        status, _, body = self.http(QUERIER + "SelectMergeProfile", request.encode("latin-1"),
                                    "application/proto")
        path.write_bytes(body)
        top = run("go", "tool", "pprof", "-top", "-nodefraction=0", path).stdout
        assert status == 200
        assert f"100% of {self.exports['spawn'].total()} total" in top
        assert len(re.findall(r"(?m)^ +\d+ +[\d.]+%", top)) == 3, top
        assert re.search(r"100%.* other\n", top)

    def test_wrong_calls_are_refused_with_the_remedy(self):
        def frames(*patterns):
            return {"stackTraceSelector": {"frameFilter": {"includeFunctionNameRegexes": patterns}}}

        pgo = {"stackTraceSelector": {"goPgo": {"keepLocations": 5, "aggregateCallees": True}}}
        graph, series, wrong = "SelectMergeStacktraces", "SelectSeries", "InvalidArgument"
        for method, more, code, words in (
                (graph, {"profileTypeID": "memory:inuse_space:bytes::"}, wrong, TYPES["cpu"]),
                (graph, {"labelSelector": "{comm=pool}"}, wrong, "a value in quotes"),
                (graph, {"labelSelector": TYPES["cpu"] + "{}"}, wrong, "another profile type"),
                (graph, {"labelSelector": '{__profile_type__=~"(.*)*(.*)*\\\\d"}'}, wrong,
                 "simplify"),
                (graph, {"start": -1}, wrong, "milliseconds"),
                (graph, {"end": 1}, wrong, "in that order"),
                (graph, {"maxNodes": 65001}, wrong, "the limit is 65000"),
                (graph, {"spanSelector": ["0123abcd"]}, "Unimplemented", "select by labels"),
                (graph, {"traceIdSelector": ["0a"], "format": 4}, "Unimplemented", "ids"),
                (graph, {"profileIdSelector": ["x"], "format": 3}, "Unimplemented", "ids"),
                (graph, {"format": 5}, "Unimplemented", "flame graphs, trees"),
                (graph, {"async": {"type": 1}}, "Unimplemented", "async"),
                (graph, {"async": {"requestId": "1"}, "format": 4}, "Unimplemented", "async"),
                (graph, {**pgo, "format": 4}, "Unimplemented", "go_pgo"),
                (series, {**pgo, "step": 1}, "Unimplemented", "go_pgo"),
                ("SelectMergeProfile", pgo, "Unimplemented", "go_pgo"),
                ("SelectMergeProfile", {"traceIdSelector": ["0a"]}, "Unimplemented", "ids"),
                (graph, frames("["), wrong, "frame filter"),
                (graph, frames("(.*)*(.*)*\\d{9}"), wrong, "simplify"),
                (graph, frames(*"a" * 33), wrong, "more than 32"),
                (series, {}, wrong, "step must be"),
                (series, {"step": "NaN"}, wrong, "step must be"),
                (series, {"step": 1, "start": 0}, wrong, "raise the step"),
                (series, {"step": 1, "aggregation": 1}, "Unimplemented", "ask for sums"),
                ("SelectMergeProfile", {"profileIdSelector": ["x"]}, "Unimplemented", "ids")):
            outcome = self.outcome(method, self.query(**more))
            assert outcome.get("code") == code, more
            assert words in outcome["message"]
        for method, request, words in (
                ("Diff", {"left": self.query()}, "a left and a right"),
                ("Diff", {"left": self.query(), "right": self.query("cpu")}, "same profile type"),
                ("LabelValues", {}, "name is missing"),
                ("Series", {"matchers": ["{}"] * 17}, "more than 16")):
            assert words in self.outcome(method, request)["message"]

    def test_wrong_requests_get_errors_in_connects_form(self):
        names = QUERIER + "LabelNames"
        for request, headers, status, words in (
                ((names, b"{"), {}, 400, "not JSON"),
                ((names, {"matchers": "{}"}), {}, 400, "matchers: must be a list"),
                ((names, b"{}", "application/proto"), {}, 400, "send Content-Type"),
                ((names, b"\x0a\x02\xff\xfe", "application/proto"), {}, 400, "label selector"),
                ((names, b"{}", "application/grpc"), {}, 400, "not gRPC"),
                ((names, b"{}"), {"Content-Encoding": "gzip"}, 501, "without compression"),
                ((names, b"{}"), {"Authorization": "Bearer wrong"}, 401, "token"),
                ((QUERIER + "SelectHeatmap", {}), {}, 501, "SelectHeatmap"),
                (("/settings.v1.SettingsService/Set", {}), {}, 501, "keeps no settings"),
                # On this answer Drilldown makes its table of functions from the graph.
                ((QUERIER + "SelectMergeStacktraces",
                  self.query(format="PROFILE_FORMAT_FUNCTIONS")), {}, 501, "leave it out"),
                (("/pyroscope/render",), {}, 400, "query is missing"),
                (("/pyroscope/render?format=html",), {}, 501, "only json or dot"),
                (("/pyroscope/render-diff?format=dot",), {}, 501, "only json is"),
                (("/pyroscope/render?groupBy=comm",), {}, 501, "groupBy"),
                (("/pyroscope/render?aggregation=avg",), {}, 501, "aggregation"),
                ((names, {"limit": 5}), {}, 501, "the field limit"),
                ((names, b"\x78\x01", "application/proto"), {}, 501, "field number 15"),
                # Field 2 of a call site, in the stack selector of the left side.
                ((QUERIER + "Diff", b"\x0a\x06\x3a\x04\x0a\x02\x10\x07", "application/proto"), {},
                 501, "left: stack_trace_selector: call_site: dwell does not have"),
                ((f"/pyroscope/render?query={TYPES['cpu']}&from=soon",), {}, 400, "not a time")):
            found, content_type, body = self.http(*request, **headers)
            assert (found, content_type) == (status, "application/json"), body
            assert words in json.loads(body)["message"]

    def test_every_query_of_the_dashboard_finds_data(self):
        dashboard = json.loads((ROOT / "packaging/grafana/dashboard.json").read_text())
        variables = {variable["name"]: variable for variable in dashboard["templating"]["list"]}
        menu = variables["service"]["query"]
        assert "pool" in self.values(menu["labelName"], menu["profileTypeId"] + "{}")

        def fill(text):
            return re.sub(r"\$\{(\w+)(:regex)?\}", lambda found: variables[found[1]].get(
                "allValue", variables[found[1]]["current"]["value"]), text)

        for target in (target for panel in dashboard["panels"] for target in panel["targets"]):
            query = {"profileTypeID": fill(target["profileTypeId"]),
                     "labelSelector": fill(target["labelSelector"])}
            if target["queryType"] == "profile":
                assert "pool" in self.graph(**query)["names"], target
            else:
                first, *_ = self.timelines(**query, groupBy=target["groupBy"],
                                           limit=target["limit"])
                assert list(labels(first)) == target["groupBy"]

    def test_grafanas_renderer_draws_each_function_as_wide_as_its_share(self):
        graph = self.graph("wall", '{comm="pool"}')
        found = nodes(graph)
        rows = [{"level": len(path), "label": path[-1] if path else "total", "value": total,
                 "self": own} for path, (total,), (own,) in found]
        bars = json.loads(run("node", HERE / "draw.js", OUT / "grafana.png", input=json.dumps(rows),
                              env=NODE).stdout.splitlines()[-1])
        root, process, *_ = bars
        wide = [row for row in rows if row["value"] > int(graph["total"]) / 10]
        assert "pool" in process["text"]
        assert len(wide) > 5
        for row in wide:
            pixels = root["width"] * row["value"] / int(graph["total"])
            top = row["level"] * (process["y"] - root["y"])
            # A bar leaves a pixel or two for its border.
            assert any(bar["y"] == top and abs(bar["width"] - pixels) <= 2 and
                       bar["text"].split(" (")[0] in row["label"] for bar in bars), row
