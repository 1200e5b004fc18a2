"""Clients and senders in another network namespace, as in a container or on another machine."""
import json
import subprocess

from support.common import DWELL, dwell, read_until, report, run, wait_until, workload
from support.live import Daemon, LiveTest, as_user
from support.routes import ADMIN, ADMIN_TOKEN, READING, READ_TOKEN, write_tokens

HERE, THERE = "10.9.0.1", "10.9.0.2"
ELSEWHERE = ["nsenter", "--net=/run/netns/elsewhere"]
GRAFANA = 472


class TestNetwork(LiveTest):
    @classmethod
    def setup_class(cls):
        run("sh", "-ec", f"""
            ip netns add elsewhere
            ip link add here type veth peer name there netns elsewhere
            ip address add {HERE}/24 dev here
            ip link set here up
            ip -n elsewhere address add {THERE}/24 dev there
            ip -n elsewhere link set there up""")
        cls.add_class_cleanup(run, "ip", "netns", "delete", "elsewhere")
        cls.folder = cls.scratch()
        cls.tokens, cls.read, cls.admin = write_tokens(cls.folder, GRAFANA)

    def statuses(self, prefix, url, routes, *options):
        command = []
        for method, path in routes:
            command += ["--next", "-s", "-o", "/dev/null", "-w", "%{http_code}\n", *options,
                        *(["--json", "{}"] if method == "POST" else []), url + path]
        return set(run(*prefix, "curl", *command[1:]).stdout.split())

    def test_grafana_in_a_container_gets_in_with_a_token_and_only_so(self):
        socket = self.folder / "socket"
        daemon = self.serve("--listen", "0.0.0.0:0", "--listen", socket, "--token-file",
                            self.tokens, "--accept")
        assert "unencrypted" in daemon.log
        url = daemon.urls[1].replace("0.0.0.0", HERE)
        container = ELSEWHERE + as_user(GRAFANA)
        password = ("-u", "grafana:" + READ_TOKEN, "-H", "Host: host.docker.internal:7117")

        # Not even root on the host itself is known at that address.
        for prefix in (container, []):
            assert self.statuses(prefix, url, READING + ADMIN) == {"401"}
        assert self.statuses(container, url, [("GET", "/healthz")]) == {"200"}
        # Some calls are incomplete without arguments.
        assert self.statuses(container, url, READING, *password) == {"200", "400"}
        names = run(*container, "curl", "--fail", *password, "--json", '{"name": "comm"}',
                    url + "/querier.v1.QuerierService/LabelValues").stdout
        assert "kthreadd" in json.loads(names)["names"]

        local = ("--unix-socket", socket)
        for prefix, base, options, status in [
                (container, url, password, "403"), ([], daemon.url, (), "403"),
                (as_user(GRAFANA), "http://x", local, "403"), ([], "http://x", local, "400"),
                (container, url, ("--oauth2-bearer", ADMIN_TOKEN), "400")]:
            assert self.statuses(prefix, base, ADMIN, *options) == {status}

    def start_receiver(self, state):
        """With no privileges, and unable to see the programs that it is sent profiles of."""
        program = self.folder / "dwell"
        run("cp", "-n", DWELL, program)
        hide = f'mount -t tmpfs none {DWELL.parent} && exec "$@"'
        return Daemon(self.start(*ELSEWHERE, "unshare", "--mount", "sh", "-c", hide, "sh",
                                 *as_user(GRAFANA), program, "serve", "--no-capture", "--accept",
                                 "--listen", f"{THERE}:7117", "--state-dir", state,
                                 "--token-file", self.tokens))

    def test_a_recording_arrives_whole_although_the_link_and_the_receiver_fail(self):
        state, path = self.folder / "state", self.folder / "sent.dwell"
        receiver = self.start_receiver(state)
        to = ("--to", receiver.url, "--token-file")

        def there(*arguments):
            return report(*arguments, receiver.url, "--token-file", self.read)

        self.assert_refused(dwell("record", *to, self.read, "--", "echo", "ran", check=False,
                                  cwd=self.folder), 125, "admin token")
        script = f"{workload('burst')} 300; read go; {workload('burst')} 300; read go"
        record = self.start(DWELL, "record", "-F", 99, "-o", path, *to, self.admin, "--", "sh",
                            "-c", script, stdout=subprocess.DEVNULL)
        wait_until(lambda: there("rank", "--comm", "burst")["paths"], "the first chunks arrive")

        run("ip", "link", "set", "here", "down")
        self.go(record)
        read_until(record.stderr, "sending is held up")
        receiver.process.kill()
        self.go(record)
        read_until(record.stderr, "Trying again")
        run("ip", "link", "set", "here", "up")
        self.start_receiver(state)
        assert record.wait(120) == 0

        assert "has all of" in dwell("send", path, *to, self.admin).stderr
        window = report("labels", path)["window"]
        for name in ("tree", "threads", "syscalls"):
            arguments = (name, "--since", window["start"], "--until", window["end"])
            assert there(*arguments) == report(*arguments, path)
        assert there("threads")["window"]["captured_ns"] == window["captured_ns"]
