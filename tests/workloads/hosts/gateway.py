"""A service on aiohttp: gateway.py PORT BACKEND_PORT [uvloop]"""
import asyncio
import sys

from aiohttp import ClientSession, web

stock, jobs, started = asyncio.Lock(), asyncio.Queue(), []


async def hello(request):
    return web.Response()


async def write_ledger():
    await asyncio.sleep(0.2)


async def reserve_stock(request):
    async with stock:
        await write_ledger()
    return web.Response()


async def ask_backend(request):
    async with request.app["session"].get(f"http://127.0.0.1:{sys.argv[2]}/slow") as answer:
        return web.Response(body=await answer.read())


async def fetch_rate():
    await asyncio.sleep(0.3)


async def gather_rates(request):
    await asyncio.wait_for(asyncio.gather(fetch_rate(), fetch_rate()), 10)
    return web.Response()


async def work():
    await jobs.get()


async def tidy():
    while True:
        await asyncio.sleep(0.05)


async def make_app():
    app = web.Application()
    app["session"] = ClientSession()
    app.add_routes([web.get("/hello", hello), web.get("/lock", reserve_stock),
                    web.get("/backend", ask_backend), web.get("/gather", gather_rates)])
    started.extend(map(asyncio.create_task, [tidy(), *(work() for _ in range(200))]))
    return app


if sys.argv[-1] == "uvloop":
    __import__("uvloop").install()
web.run_app(make_app(), host="127.0.0.1", port=int(sys.argv[1]))
