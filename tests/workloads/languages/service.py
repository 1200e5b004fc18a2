"""A threaded HTTP service that is its own client. It runs on CPython 3.9 and later."""
import _thread
import socket
import time


def weigh(item):
    total = 0
    for i in range(2000):
        total += i * item  # the hot line
    return total


def größen():
    yield from range(8)


class Handler:
    def respond(self):
        return sorted(größen(), key=weigh)  # the line that calls C


def serve(listener):
    while True:
        connection, _ = listener.accept()
        with connection:
            connection.recv(1000)
            connection.sendall(b"HTTP/1.0 200 OK\r\n\r\n%r" % Handler().respond())


def ask(address):
    while True:
        with socket.socket() as connection:
            connection.connect(address)
            connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
            connection.recv(1000)


def compete():
    while True:
        weigh(1)


def doze():
    time.sleep(3600)  # the line that sleeps


def main():
    _thread.start_new_thread(doze, ())
    time.sleep(0.2)
    print("ready", flush=True)
    input()
    listener = socket.create_server(("127.0.0.1", 0))
    _thread.start_new_thread(serve, (listener,))
    _thread.start_new_thread(compete, ())
    time.sleep(0.3)
    print("serving", flush=True)
    ask(listener.getsockname())


main()
