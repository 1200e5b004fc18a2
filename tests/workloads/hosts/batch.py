"""A job that calls a slow service while it holds a row's lock, or a file's."""
import fcntl
import os
import sys
import time


def call_tax_api():
    time.sleep(2)


def reprice_everything():
    import psycopg2
    database = psycopg2.connect(os.environ["DATABASE"])
    while True:
        with database, database.cursor() as cursor:
            cursor.execute("UPDATE stock SET count = count + 1")
            call_tax_api()
        time.sleep(0.1)


def rotate_journal(path):
    while True:
        with open(path, "a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            call_tax_api()
        time.sleep(0.1)


def archive_orders(path):
    import sqlite3
    database = sqlite3.connect(path, timeout=30, isolation_level=None)
    while True:
        database.execute("BEGIN IMMEDIATE")
        call_tax_api()
        database.execute("COMMIT")
        time.sleep(0.15)


if not sys.argv[1:]:
    reprice_everything()
(archive_orders if sys.argv[1].endswith(".db") else rotate_journal)(sys.argv[1])
