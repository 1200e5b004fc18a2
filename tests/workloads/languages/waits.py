"""Leaves a thread in each kind of wait."""
import queue
import select
import socket
import socketserver
import threading
import time

HOUR = 3600
listener = socket.create_server(("127.0.0.1", 0))
connection = socket.create_connection(listener.getsockname(), timeout=HOUR)
unasked = socket.create_server(("127.0.0.1", 0))
unasked.settimeout(HOUR)


def in_sleep():
    time.sleep(HOUR)


def in_read():
    connection.makefile("rb").readline()


def in_queue():
    queue.Queue().get()


def in_simple_queue():
    queue.SimpleQueue().get()


def in_select():
    select.select([unasked], [], [])


def in_accept():
    unasked.accept()


def in_server():
    socketserver.TCPServer(("127.0.0.1", 0), None).serve_forever(HOUR)


for job in (in_sleep, in_read, in_queue, in_simple_queue, in_select, in_accept, in_server):
    threading.Thread(target=job).start()
print("ready", flush=True)
