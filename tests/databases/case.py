"""What the tests of each database share."""
from common import SECOND, functions, run, wait_until

IDLE = "idle"
QUIET_SECONDS = 4


class Database:
    """A subclass starts the server, and sets `client` to the command that reads statements."""
    comm = ""
    client = ()

    @classmethod
    def set_up(cls, statements):
        wait_until(lambda: not run(*cls.client, input="select 1", check=False).returncode,
                   "the server is up", 600)
        run(*cls.client, input=statements)
        cls.daemon = cls.serve()

    @classmethod
    def connect(cls, settled, waiting=""):
        """A connection that stays open. It has run the first statements, and begins the others."""
        client = cls.start(*cls.client)
        client.stdin.write(f"{settled}; select 'ready';\n{waiting}\n")
        client.stdin.flush()
        for line in client.stdout:
            if "ready" in line:
                return
        raise AssertionError(f"{settled}: {client.stderr.read()}")

    def assert_waits(self, function, verdict):
        def found():
            threads = self.daemon.api(f"stuck?limit=200&comm={self.comm}")["threads"]
            return [IDLE if thread["idle"] else thread["wait_kind"] for thread in threads
                    if function in functions(thread["stack"])]

        self.assertEqual(wait_until(found, f"a thread waits in {function}"), [verdict])

    def test_a_server_without_queries_has_nothing_to_show(self):
        """By its name it runs first, before any query is left waiting."""
        self.connect("select 1")
        query = f"rank?metric=blocked&comm={self.comm}&seconds={QUIET_SECONDS}"
        answer = self.daemon.api(query)
        self.assertGreater(answer["quality"]["idle_hidden_ns"], 4 * QUIET_SECONDS * SECOND)
        self.assertLess(answer["total"], QUIET_SECONDS * SECOND / 4, answer["paths"][:1])
