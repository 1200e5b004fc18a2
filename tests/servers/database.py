"""What the tests of each database share."""
from support.common import read_until, run, wait_until


class Database:
    """For a ServerTest that sets `client` to the command that reads statements."""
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
        read_until(client.stdout, "ready")

    def test_a_server_without_queries_has_nothing_to_show(self):
        """It runs first, before any query is left waiting."""
        self.connect("select 1")
        self.assert_quiet(f"comm={self.comm}", 6)
