"""Measures zoom against a program that times itself, and fails if a figure is missed.

    tests/guest -i -- python3 -B tests/eval/zoom.py [handle] [handle_packed]

It takes handle by default. handle_packed is the worst case for overhead; the results are in
docs/internals/zoom-method.md.
The guest's clock has to count instructions (-i), or the host's other work shows up as latency.
"""
import itertools
import json
import math
import os
import subprocess
import sys
from pathlib import Path

BUILD = Path(os.environ.get("BUILD", Path(__file__).resolve().parents[2] / "build"))
FUNCTIONS = sys.argv[1:] or ["handle"]
CALLS = 10000
# The pause keeps even `--method all` within the probes' budget.
UNIT_US, SPIKE_US, PAUSE_US = 40, 10000, 3000
STEPS = [f"step_{k}" for k in range(1, 21)]
RARE = "step_17"
MAX_KL, MAX_OVERHEAD = 0.04, 0.25


def run(function, method, spike_us, calls=CALLS):
    """Returns what the program measured of itself, and zoom's report."""
    def start(*command):
        pipe = subprocess.PIPE
        return subprocess.Popen(map(str, command), stdin=pipe, stdout=pipe, stderr=pipe, text=True)

    target = start(BUILD / "zoom/skewed", function, calls, UNIT_US, spike_us, PAUSE_US)
    target.stdout.readline()
    zoom = method and start(BUILD / "dwell", "zoom", "-p", target.pid, function, "--json",
                            "--seconds", 600, "--method", method)
    if zoom and "measuring" not in (line := zoom.stderr.readline()):
        sys.exit(line)
    truth = json.loads(target.communicate("\n")[0])
    return truth, zoom and json.loads(zoom.communicate()[0])


def between_callees_ns(truth, calls):
    """For each call. This is where the probes' time goes."""
    return (truth["handle"] - sum(truth[step] for step in STEPS)) / calls


def divergence(truth, report):
    shares = {call["function"]: call["share"] for call in report["calls"][1:]}
    if not all(shares.get(step) for step in STEPS):
        return math.inf
    true_sum, our_sum = sum(truth[step] for step in STEPS), sum(shares.values())
    return sum(truth[step] / true_sum * math.log(truth[step] / true_sum / shares[step] * our_sum)
               for step in STEPS)


def evaluate(function):
    """Prints a row for each run, and yields the figures that it misses."""
    # These two cost the same for every call, so fewer will do.
    few = CALLS // 10
    bare_ns = between_callees_ns(run(function, None, 0, few)[0], few)
    truth, report = run(function, "all", 0, few)
    if report["calls"][0]["count"] != few:
        sys.exit("probing every call did not last for the whole run")
    full_ns = between_callees_ns(truth, few) - bare_ns
    print(f"{function}, {CALLS} calls. Probing every callee costs {full_ns / 1000:.0f} us a call.\n"
          "method   rare callee  count  mean error  KL      overhead  rare callee's share")

    for method, spike_us in itertools.product(("racing", "rejects"), (0, SPIKE_US)):
        truth, report = run(function, method, spike_us)
        own, kl = report["calls"][0], divergence(truth, report)
        overhead = (between_callees_ns(truth, CALLS) - bare_ns) / full_ns
        true_ns = sum(truth[step] for step in STEPS) / CALLS + bare_ns
        rare = next(call for call in report["calls"] if call["function"] == RARE)
        verdicts = {"count": own["count"] == CALLS, "KL": kl <= MAX_KL,
                    "overhead": overhead <= MAX_OVERHEAD, "rare": rare["max_ns"] >= spike_us * 1000}
        missed = [figure for figure, good in verdicts.items() if not good]
        print(f"{method:8} {'slow' if spike_us else 'not slow':12} {own['count']:<6} "
              f"{own['mean_ns'] / true_ns - 1:<+11.1%} {kl:<7.4f} {overhead:<9.1%} "
              f"{rare['share']:.1%} (true: {truth[RARE] / CALLS / true_ns:.1%})",
              *(f" MISSED: {figure}" for figure in missed), flush=True)
        yield from missed


def main():
    if not os.environ.get("DWELL_TEST_GUEST"):
        sys.exit("this loads BPF programs; run it through tests/guest")
    return bool([figure for function in FUNCTIONS for figure in evaluate(function)])


if __name__ == "__main__":
    sys.exit(main())
