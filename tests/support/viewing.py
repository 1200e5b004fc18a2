"""`dwell view`, which shares the daemon's server and loads no BPF."""
import http.client
import socket
import subprocess
from urllib.parse import urlsplit

from support.common import DWELL, ROOT, Case

RECORDING = ROOT / "tests/data/format-1.dwell"


class Viewing(Case):
    @classmethod
    def view(cls, *options):
        process = subprocess.Popen([DWELL, "view", RECORDING, *map(str, options)], text=True,
                                   stderr=subprocess.PIPE)
        cls.add_class_cleanup(cls.stop, process)
        urls = []
        while "showing" not in (line := process.stderr.readline()):
            assert "listening on" in line, line + process.stderr.read()
            urls.append(line.split()[-1])
        return urls

    @staticmethod
    def stop(process):
        process.terminate()
        log = process.communicate(timeout=60)[1]
        assert process.returncode == 0, log

    def connect(self):
        client = socket.create_connection(("127.0.0.1", urlsplit(self.url).port), timeout=60)
        self.add_cleanup(client.close)
        return client

    def ask(self, method, path, headers, body=None):
        connection = http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=60)
        try:
            connection.request(method, path, body or (b"{}" if method == "POST" else None),
                               {"Content-Type": "application/json", **headers})
            response = connection.getresponse()
            response.body = response.read()
            return response
        finally:
            connection.close()
