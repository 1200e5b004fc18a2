"""Debian's Redis, under its own benchmark."""
import subprocess

from support.common import run, wait_until
from support.live import LiveTest

PORT = 16379
CLI = ("redis-cli", "-p", PORT)
BENCHMARK = ("redis-benchmark", "-p", PORT, "-q", "-c", 20, "-t", "get,set")


class RedisTest(LiveTest):
    @classmethod
    def start_redis(cls):
        cls.redis = cls.start("redis-server", "--port", PORT, "--bind", "127.0.0.1", "--save", "",
                              "--enable-debug-command", "local", stdout=subprocess.DEVNULL)
        wait_until(lambda: "PONG" in run(*CLI, "ping", check=False).stdout, "Redis answers")

    @classmethod
    def start_benchmark(cls):
        """It takes all the CPUs, and so slows whatever starts meanwhile."""
        return cls.start(*BENCHMARK, "-l", stdout=subprocess.DEVNULL)
