"""Services whose handler prints how long each of its calls took, in nanoseconds.

    clocked.py threads|asyncio PORT
"""
import asyncio
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ANSWER = b"HTTP/1.1 204 No Content\r\n\r\n"


def clocked() -> None:
    start = time.monotonic_ns()
    time.sleep(0.3)
    print(time.monotonic_ns() - start, flush=True)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        clocked()
        self.wfile.write(ANSWER)


async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    while await reader.read(1024):
        clocked()
        writer.write(ANSWER)


async def serve(port: int) -> None:
    await (await asyncio.start_server(answer, "127.0.0.1", port)).serve_forever()


if sys.argv[1] == "threads":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[2])), Handler).serve_forever()
asyncio.run(serve(int(sys.argv[2])))
