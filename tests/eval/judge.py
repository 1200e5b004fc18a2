"""Prints how the answers compare with the truth, and fails if one misses its aim."""
import bisect
import json
import statistics
import sys
from collections import defaultdict
from itertools import combinations

from eval import HEALTHY
from support.common import BUILD, OUT, functions, run

# The recording, the function to fix, and the options.
SHOP = [("stat", "file_describe", ()), ("strlen", "text_lower", ()),
        ("sprintf", "digest_to_hex", ()), ("scan", "log_scan", ()),
        ("refresh", "sidebar_refresh", ()), ("convoy", "stock_update", ()),
        ("stall", "table_rehash", ("--slow",))]
REAL = [("postgres-scan", "ExecScan", ()), ("postgres-lock", "XactLockTableWait", ()),
        ("redis", "flushAppendOnlyFile", ())]
misses = []


def ask(command, name, *options):
    return json.loads(run(BUILD / "dwell", command, OUT / f"{name}.dwell", "--json", "--limit",
                          1000, *options).stdout)


def aim(holds, what):
    if not holds:
        misses.append(what)


def find_cause(paths, cause):
    """The first finding that holds it, or that waits for it, and how far from the culprit."""
    for path in paths:
        waker = (path["wakers"] or [{}])[0]
        for frames, culprit in ((path["frames"], path["culprit"]),
                                (waker.get("stack") or [], waker.get("culprit"))):
            if cause in functions(frames):
                return path["rank"], abs(functions(frames).index(cause) - culprit)
    return None, None


def judge_ranking():
    print("| Case | Root cause | Its share | p_min | Frames off | In a flat CPU profile |"
          " With a healthy baseline |\n|---|---|---|---|---|---|---|")
    for name, cause, options in SHOP + REAL + [(f"{case[0]}-daemon", *case[1:]) for case in SHOP]:
        answer = ask("rank", name, *options)
        rank, distance = find_cause(answer["paths"], cause)
        flat = functions(row for row in ask("top", name, "--metric", "cpu")["functions"]
                         if row["own"])
        share = answer["paths"][rank - 1]["cost"] / answer["total"] if rank else 0
        healthy = OUT / ("healthy0-daemon.dwell" if name.endswith("daemon") else "healthy0.dwell")
        compared = "" if (name, cause, options) in REAL else find_cause(
            ask("rank", name, "--baseline", healthy)["paths"], cause)[0]
        print(f"| {name} | `{cause}` | {share:.0%} | {rank} | {distance} | "
              f"{flat.index(cause) + 1 if cause in flat else 'absent'} | {compared} |")
        aim(rank == 1, f"{name}: p_min is {rank}")
        aim((name, cause, options) in REAL or distance in (0, 1), f"{name}: {distance} frames off")


def scatter(names):
    """How much the costly functions' CPU times vary between runs, as a multiple of the variance
    that independent samples would have. Errors are stated on that assumption."""
    answers = [ask("top", name, "--metric", "cpu") for name in names]
    counts = defaultdict(lambda: [0] * len(names))
    for number, answer in enumerate(answers):
        for row in answer["functions"]:
            counts[row["function"]][number] += row["own"] / answer["window"]["resolution"]
    return statistics.mean(statistics.variance(row) / statistics.mean(row)
                           for row in counts.values() if statistics.mean(row) >= 20)


def judge_health():
    print("\n| Healthy runs | Findings of `--slow` | Pairs in which `diff` marks a path | Scatter |"
          "\n|---|---|---|---|")
    for way, suffix in (("record", ""), ("daemon", "-daemon")):
        names = [name + suffix for name in HEALTHY]
        slow = sum(len(ask("rank", name, "--slow")["paths"]) for name in names)
        diffs = [ask("diff", one, OUT / f"{other}.dwell") for one, other in combinations(names, 2)]
        marked = sum(bool(diff["worse"] or diff["better"]) for diff in diffs)
        spread = scatter(names)
        print(f"| {way} | {slow} | {marked} of {len(diffs)} | {spread:.1f} |")
        aim(not slow and not marked, f"healthy runs by {way}: something is reported")
        aim(spread < 1.5, f"healthy runs by {way}: the samples are not independent")


def read_calls(name):
    """Each call as (path, start, end). They are listed in the order in which they began."""
    calls, stack = [], []
    for line in (OUT / f"{name}.txt").read_text().splitlines():
        function, start, end = line.split()
        stack = [call for call in stack if call[2] > int(start)]
        stack.append(((*(stack[-1][0] if stack else ()), function), int(start), int(end)))
        calls.append(stack[-1])
    return calls


def match_runs(name, calls):
    """For each call, the run that was under way during it, or None."""
    runs = defaultdict(list)
    for line in run(BUILD / "eval/runs", OUT / f"{name}.dwell").stdout.splitlines():
        *numbers, function = line.split(" ", 3)
        runs[function].append(tuple(map(int, numbers)))
    for found in runs.values():
        found.sort()
    for path, start, end in calls:
        found = runs[path[-1]]
        at = bisect.bisect_right(found, (end,))
        yield found[at - 1] if at and found[at - 1][0] + found[at - 1][1] >= start else None


def judge_latency(name):
    calls = read_calls(name)
    period = ask("rank", name)["window"]["resolution"]
    pairs = sorted(zip(calls, match_runs(name, calls)), key=lambda pair: pair[0][1] - pair[0][2])
    long = [(call, found) for call, found in pairs if call[2] - call[1] > 3 * period]

    def seen(some):
        return sum(found is not None for _, found in some) / len(some)

    errors = [statistics.median(abs(found[estimate] / (end - start) - 1)
                                for (_, start, end), found in long if found) for estimate in (1, 2)]
    contexts = len({call[0] for call, found in pairs if found}) / len({call[0] for call in calls})
    print(f"| {1e9 / period:.0f} Hz | {contexts:.0%} | {seen(pairs):.1%} of {len(calls):,} | "
          f"{seen(pairs[:len(pairs) // 100]):.1%} | {seen(long):.1%} of {len(long):,} | "
          f"{errors[0]:.0%} | {errors[1]:.0%} |")
    aim(seen(long) >= 0.99, f"{name}: {seen(long):.1%} of long calls are seen")


if __name__ == "__main__":
    judge_ranking()
    judge_health()
    print("\n| Rate | Contexts seen | Calls seen | Of the slowest 1% | Of those over 3 periods | "
          "Their median error, conservative | Aggressive |\n|---|---|---|---|---|---|---|")
    judge_latency("timed")
    judge_latency("timed-daemon")
    sys.exit("\nMissed: " + "; ".join(misses) if misses else 0)
