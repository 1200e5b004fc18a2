"""Python stacks of unusual shapes: shapes.py NAME. It runs on CPython 3.10 and later."""
import os
import sys
import time

DOZE = """
import time
def doze():
    while True: time.sleep(0.05)
os.write(1, b"ready\\n")
doze()
"""


def nested():
    """Calls from the main interpreter into an older sub-interpreter, by way of a newer one."""
    module = "_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters"
    interpreters = __import__(module)
    older, newer = interpreters.create(), interpreters.create()
    inner = "import os\n" + DOZE
    interpreters.run_string(newer, f"import {module}\n"
                                   f"def relay(): {module}.run_string({int(older)}, {inner!r})\n"
                                   "relay()")


def descend(levels):
    if levels:
        descend(levels - 1)
    exec(DOZE, globals())


def deep():
    descend(700)


def weigh(rounds):
    total = 0
    for i in range(rounds):
        total += i * 3 % 7
    return total


def hot():
    for _ in range(3):
        weigh(10000)
    print("ready", flush=True)
    input()
    while True:
        sorted([5000] * 4, key=weigh)


def child():
    time.sleep(0.03)
    os._exit(0)


def forks():
    print("ready", flush=True)
    for _ in range(int(input())):
        os.wait() if os.fork() else child() if len(sys.argv) == 2 else os._exit(0)
    # Their code objects are read from their parent, up to 60 ms after they have gone.
    time.sleep(0.2)


globals()[sys.argv[1]]()
