"""A threaded web service whose every path has another fault, and the same as a WSGI application.

    store.py PORT FOLDER [BACKEND_PORT]
"""
import fcntl
import os
import queue
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

connections, permits, catalogue = queue.Queue(), threading.Semaphore(1), threading.Lock()
renderers, changes = ThreadPoolExecutor(1), threading.Condition()
connections.put("the only one")


def run_query():
    time.sleep(0.3)


def pool():
    connection = connections.get()
    run_query()
    connections.put(connection)


def resize_image():
    time.sleep(0.3)


def semaphore():
    with permits:
        resize_image()


def render_invoice():
    time.sleep(0.3)


def future():
    renderers.submit(render_invoice).result()


def lock():
    with catalogue:
        pass


def reload_catalogue():
    time.sleep(1)


def keep_reloading():
    while True:
        with catalogue:
            reload_catalogue()
        time.sleep(0.05)


def reloading():
    threading.Thread(target=keep_reloading, daemon=True).start()


def child():
    subprocess.run(["sleep", "0.5"], check=True)


def backend():
    with socket.create_connection(("127.0.0.1", int(sys.argv[3])), timeout=30) as peer:
        peer.sendall(b"GET /slow HTTP/1.0\r\n\r\n")
        while peer.recv(4096):
            pass


def slow():
    time.sleep(0.5)


def journal():
    with open(os.path.join(sys.argv[2], "journal"), "a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)


def log():
    print("x" * 20000, flush=True)


def orders():
    import sqlite3
    database = sqlite3.connect("orders.db", timeout=30, isolation_level=None)
    database.execute("BEGIN IMMEDIATE")
    database.close()


def resolve():
    """The test's name server never answers."""
    with socket.socket(type=socket.SOCK_DGRAM) as peer, suppress(TimeoutError):
        peer.settimeout(1)
        peer.sendto(b"?", ("127.0.0.1", int(sys.argv[3])))
        peer.recv(512)


def audit():
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as peer:
        peer.sendto(b"x", sys.argv[3])


def news():
    """A long poll, which is no fault."""
    with changes:
        changes.wait(2)


def hello():
    pass


def reserve_stock():
    import psycopg2
    database = psycopg2.connect(os.environ["DATABASE"])
    with database, database.cursor() as cursor:
        cursor.execute("UPDATE stock SET count = count - 1")
    database.close()


def application(environ, start):
    globals()[environ["PATH_INFO"][1:]]()
    start("200 OK", [("Content-Length", "2")])
    return [b"ok"]


def report_metrics():
    while True:
        time.sleep(1)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        globals()[self.path[1:]]()
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")


if __name__ == "__main__":
    threading.Thread(target=report_metrics, daemon=True).start()
    time.sleep(0.2)
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
