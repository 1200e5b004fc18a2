"""Tasks that wait in every way. The modes are those of parked.go, and uvloop may follow."""
import asyncio
import json
import random
import sys
import time
from collections import Counter


async def audit(lock):
    async with lock:
        await asyncio.sleep(3600)


async def pay(lock):
    async with lock:
        print("paid")


async def spare(queue):
    await queue.get()


async def leak():
    await asyncio.get_running_loop().create_future()


async def rows():
    yield await asyncio.Event().wait()


async def report():
    async for _ in rows():
        pass


async def part():
    await asyncio.sleep(3600)


async def gather_parts():
    await asyncio.gather(part(), part())


async def group_parts():
    async with asyncio.TaskGroup() as group:
        group.create_task(part())


async def answer(reader, writer):
    await reader.readline()


async def ask(port):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write(b"no end of line")
    await reader.read(1)


async def odd(depth):
    """Only odd calls even, and only even calls odd."""
    await (even(depth - 1) if depth else asyncio.sleep(random.random() / 1000))


async def even(depth):
    await odd(depth)


async def churn():
    while True:
        await asyncio.create_task(odd(random.randrange(20)))


async def fetch_prices():
    await asyncio.sleep(random.random() * 0.09)


async def fetch_stock():
    await asyncio.sleep(random.random() * 0.03)


async def fetch_user():
    await asyncio.sleep(random.random() * 0.01)


async def timed(clocks):
    end = time.monotonic() + 24
    while time.monotonic() < end:
        for fetch in (fetch_prices, fetch_stock, fetch_user):
            start = time.monotonic_ns()
            await fetch()
            clocks[fetch.__name__] += time.monotonic_ns() - start


def stack_of(task):
    """Outermost first. An asynchronous generator hides behind an object without a frame."""
    stack, coroutine = [], task.get_coro()
    while frame := getattr(coroutine, "cr_frame", None):
        stack.append([frame.f_code.co_qualname, frame.f_lineno])
        coroutine = coroutine.cr_await
    return stack


async def main(mode):
    if mode == "timed":
        clocks = Counter()
        await asyncio.gather(*(timed(clocks) for _ in range(8)))
        return print(json.dumps(clocks))
    lock, queue = asyncio.Lock(), asyncio.Queue()
    server = await asyncio.start_server(answer, "127.0.0.1", 0)
    tasks = [asyncio.create_task(coroutine) for coroutine in (
        audit(lock), *(pay(lock) for _ in range(3)), *(spare(queue) for _ in range(20)),
        *(leak() for _ in range(150)), report(), gather_parts(), group_parts(),
        ask(server.sockets[0].getsockname()[1]))]
    for _ in range(20):
        await asyncio.sleep(0.01)
    own = [stack_of(task) for task in asyncio.all_tasks() - {asyncio.current_task()}]
    more = ([churn() for _ in range(16)] if mode == "churn" else
            [spare(queue) for _ in range(int(mode or 0))])
    tasks += map(asyncio.create_task, more)
    await asyncio.sleep(0)
    print(json.dumps(own), flush=True)
    while True:  # A process that is wholly at rest would cost less to watch.
        await asyncio.sleep(0.1)


if sys.argv[-1] == "uvloop":
    __import__(sys.argv.pop()).install()
asyncio.run(main([*sys.argv, ""][1]))
