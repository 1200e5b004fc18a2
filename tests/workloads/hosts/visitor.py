"""Sends a server the same request for ever, at a rate that wanders between its half and its double.

    visitor.py PORT REQUEST PER_SECOND
"""
import random
import socket
import sys
import time

port, request, rate = int(sys.argv[1]), sys.argv[2].encode(), float(sys.argv[3])
while True:
    pause, end = 2 ** random.uniform(-1, 1) / rate, time.monotonic() + 7
    try:
        with socket.create_connection(("127.0.0.1", port)) as server:
            while time.monotonic() < end:
                server.sendall(request)
                if not server.recv(65536):
                    break
                time.sleep(pause)
    except OSError:
        time.sleep(pause)
