"""Event loops that hand each request to a thread or a process, where it is slow.

    loops.py tornado|twisted|processes PORT
"""
import asyncio
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor


def fetch_rates():
    time.sleep(0.3)


def serve_tornado(executor, port: int) -> None:
    from tornado import ioloop, web

    class Handler(web.RequestHandler):
        async def get(self) -> None:
            await asyncio.get_running_loop().run_in_executor(executor, fetch_rates)

    web.Application([("/", Handler)]).listen(port)
    ioloop.IOLoop.current().start()


def serve_twisted(port: int) -> None:
    from twisted.internet import reactor, threads
    from twisted.web import resource, server

    class Page(resource.Resource):
        isLeaf = True

        def render_GET(self, request) -> int:
            threads.deferToThread(fetch_rates).addCallback(lambda _: request.finish())
            return server.NOT_DONE_YET

    reactor.listenTCP(port, server.Site(Page()))
    reactor.run()


kind, port = sys.argv[1], int(sys.argv[2])
if kind == "twisted":
    serve_twisted(port)
else:
    serve_tornado((ProcessPoolExecutor if kind == "processes" else ThreadPoolExecutor)(1), port)
