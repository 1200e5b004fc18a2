"""Real servers at rest or under a light load. None of their waiting for work may be a finding."""
import os
import sys
import time

import pytest

from eval.host import PROGRAMS, SOURCES, Host
from support.common import SECOND, run, wait_until
from support.live import NOBODY, as_user

WINDOW_SECONDS = 12
MAX_UNCLEAR_SHARE = 0.1


class Resting(Host):
    def assert_rest(self, name):
        time.sleep(10)
        answer = self.ask(name, WINDOW_SECONDS)
        # A thread that is wrongly shown has most of the window.
        assert [(path["process"], path["because"]) for path in answer["paths"]
                if path["blocked_ns"] > WINDOW_SECONDS * SECOND / 10] == []
        unclear = sum(path["cost"] for path in answer["unclear"])
        assert unclear < MAX_UNCLEAR_SHARE * answer["quality"]["idle_hidden_ns"]
        return answer

    def visit(self, *ports, path="hello"):
        self.repeat("curl -s " + " ".join(f"127.0.0.1:{port}/{path}" for port in ports), 2)


class TestQuietHost(Resting):
    def test_nothing_is_held_up(self):
        redis = self.redis()
        self.launch("redis-cli", "-p", redis, "blpop", "jobs", 0)
        self.launch("redis-cli", "-p", redis, "subscribe", "news")
        self.visit(self.nginx("return 200;"))
        answer = self.assert_rest("quiet")
        assert (answer["verdict"], answer["all_clear"]) == ("Nothing is held up.", True)
        assert "dwell" not in {path["process"] for path in answer["paths"]}
        assert self.daemon.api("stuck")["verdict"] == "Nothing is stuck."


@pytest.mark.long
class TestServersAtRest(Resting):
    def test_web_servers(self):
        store = self.store()
        proxy = self.nginx(f"proxy_pass http://127.0.0.1:{store};")
        self.load(store, "news", 2)
        self.visit(
            proxy, self.haproxy(store), self.varnish(store), self.uwsgi(),
            *(self.apache(mpm) for mpm in ("prefork", "worker", "event")),
            self.listen("gunicorn", "-w", 2, "-b", "127.0.0.1:{port}", "--chdir", SOURCES,
                        "store:application"),
            self.listen("/usr/sbin/lighttpd", "-D", "-f", "conf", files={
                "conf": 'server.port = {port}\nserver.document-root = "{folder}"\n'}),
            self.listen("node", SOURCES / "gateway.js", "{port}"),
            self.listen(PROGRAMS / "gateway", "{port}", store),
            self.listen("java", "-Xint", "-cp", PROGRAMS, "Ledger", "{port}"))
        self.assert_rest("web")

    def test_databases_with_replicas(self):
        self.postgres()
        primary, standby = self.cluster, self.scratch() / "standby"
        run(*as_user(NOBODY), *primary.client("pg_basebackup"), "-D", standby,
            "-R", "-N", "-c", "fast")
        self.launch(*as_user(NOBODY), primary.programs / "postgres", "-D", standby, "-h", "",
                    "-k", standby.parent)
        self.repeat(f"{self.psql} -c 'UPDATE stock SET count = count + 1'", 3)
        self.launch("sh", "-c", self.psql)
        self.launch("sh", "-c", self.mariadb())
        self.redis("--replicaof", "127.0.0.1", self.redis())
        self.listen("memcached", "-u", "nobody", "-p", "{port}")
        self.listen("etcd", "--listen-client-urls", "http://127.0.0.1:{port}",
                    "--advertise-client-urls", "http://127.0.0.1:{port}")
        self.assert_rest("databases")

    def test_queues_and_their_consumers(self):
        redis = self.redis()
        self.launch("redis-cli", "-p", redis, "-r", -1, "blpop", "jobs", 5)
        self.launch("redis-cli", "-p", redis, "-r", -1, "-i", 0.5, "lpush", "jobs", "one")
        self.launch(sys.executable, "-m", "celery", "--broker", f"redis://127.0.0.1:{redis}",
                    "worker", "-c", 2, "-l", "info", "-f", self.folder / "celery",
                    env={**os.environ, "C_FORCE_ROOT": "1"})
        log = self.folder / "celery"
        wait_until(lambda: log.exists() and " ready." in log.read_text(), "Celery is up", 300)
        broker = self.listen("/usr/sbin/mosquitto", "-p", "{port}")
        self.launch("mosquitto_sub", "-p", broker, "-t", "news")
        self.repeat(f"mosquitto_pub -p {broker} -t news -m one", 2)
        tubes = self.listen("beanstalkd", "-p", "{port}")
        self.launch("sh", "-c", f"(printf 'reserve\\r\\n'; cat) | socat - TCP:127.0.0.1:{tubes}")
        self.assert_rest("queues")

    def test_system_daemons(self):
        self.listen("/usr/sbin/dnsmasq", "-k", "-p", "{port}", "-R", "-x", "pid")
        self.listen("/usr/sbin/rsyslogd", "-n", "-i", "{folder}/pid", "-f", "{folder}/conf", files={
            "conf": 'module(load="imtcp")\ninput(type="imtcp" port="{port}")\n*.* {folder}/log\n'})
        self.listen("sh", "-c", "mkdir -p /run/sshd; ssh-keygen -q -N '' -t ed25519 -f key; "
                    "exec /usr/sbin/sshd -D -f /dev/null -h {folder}/key -p {port}")
        self.listen("prometheus", "--config.file=/dev/null", "--storage.tsdb.path=data",
                    "--web.listen-address=127.0.0.1:{port}")
        self.launch("/usr/sbin/cron", "-f")
        self.launch("dbus-daemon", "--session", "--nofork")
        self.launch("erl", "-noshell", "-eval", "timer:sleep(infinity).")
        (self.folder / "collectd").write_text(f'BaseDir "{self.folder}"\nLoadPlugin load\n')
        self.launch("/usr/sbin/collectd", "-f", "-C", self.folder / "collectd")
        self.assert_rest("daemons")
