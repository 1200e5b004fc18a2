"""As `loads spin`, in Python and twenty calls deep."""
import sys
import time


def step(depth):
    return step(depth - 1) if depth else sum(i * i for i in range(1000))


print("ready", flush=True)
for line in sys.stdin:
    start_ns, steps = time.monotonic_ns(), 0
    while (spent_ns := time.monotonic_ns() - start_ns) < float(line) * 1e9:
        step(20)
        steps += 1
    print(spent_ns / steps, flush=True)
