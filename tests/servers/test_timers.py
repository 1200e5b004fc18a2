"""Programs whose threads sleep, read a pipe or wait on a bare futex while they have no work."""
import os

from servers.case import ServerTest
from support.common import read_until, run, wait_until


class TestTimers(ServerTest):
    @classmethod
    def setup_class(cls):
        folder = cls.scratch()
        erlang = cls.start_family("erl", "-noshell", "-eval",
                                  'io:format("ready~n"), timer:sleep(infinity).',
                                  env={**os.environ, "HOME": str(folder)})
        cls.start("memcached", "-u", "nobody", "-s", folder / "memcached")
        (folder / "collectd").write_text(
            f'Hostname "guest"\nBaseDir "{folder}"\nLoadPlugin cpu\nLoadPlugin csv\n')
        cls.start("/usr/sbin/collectd", "-f", "-C", folder / "collectd")
        cls.start_family("/usr/sbin/varnishd", "-F", "-j", "none", "-a", folder / "varnish", "-T",
                         "none", "-b", "none", "-n", folder / "work", "-p", "thread_pool_min=10")
        read_until(erlang.stdout, "ready")
        wait_until(lambda: run("curl", "-s", "--unix-socket", folder / "varnish",
                               "http://localhost/", check=False).stdout, "Varnish answers")
        cls.daemon = cls.serve()

    def test_erlang(self):
        self.assert_quiet("comm=beam.smp", 10)

    def test_memcached(self):
        self.assert_quiet("comm=memcached", 6)

    def test_collectd(self):
        self.assert_quiet("comm=collectd", 6)

    def test_varnish(self):
        self.assert_quiet("comm=cache-main", 20)
