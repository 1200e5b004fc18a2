"""MySQL and MariaDB wait for locks on condition variables, as their own threads do for work."""

from servers.case import IDLE, ServerTest
from servers.database import Database
from support.common import CACHE, free_port, run

PROGRAMS = CACHE / "mysql/bin"


class Family(Database):
    @classmethod
    def options(cls):
        cls.folder, cls.port = cls.scratch(), free_port()
        (cls.folder / "data").mkdir()
        return ("--no-defaults", "--user=root", f"--datadir={cls.folder}/data",
                f"--socket={cls.folder}/socket", f"--log-error={cls.folder}/log",
                "--bind-address=127.0.0.1", f"--port={cls.port}",
                "--log-bin=changes", "--server-id=1",
                "--innodb-lock-wait-timeout=3600")

    @classmethod
    def use(cls, program):
        cls.login = ("--no-defaults", "-u", "root", "-S", cls.folder / "socket")
        cls.client = (program, *cls.login, "--unbuffered")
        cls.set_up("create database d; use d; create table updated as select 1 as i; "
                   "create table dropped (i int); create table whole (i int) engine=MyISAM; "
                   "insert into whole values (1), (2)")

    def test_a_replica_that_has_caught_up(self):
        """Before any query is left waiting, whose thread this one could be taken for."""
        self.start(self.log_reader, "--no-defaults", "-u", "root", "-h", "127.0.0.1", "-P",
                   self.port, "--read-from-remote-server", "--raw", "--stop-never",
                   "changes.000001", cwd=self.scratch())
        self.assert_waits("mysql_binlog_send", IDLE)

    def test_row_lock(self):
        self.connect("begin; update d.updated set i = 2")
        self.connect("begin", "update d.updated set i = 3;")
        self.assert_waits("handler::ha_rnd_next")

    def test_metadata_lock(self):
        self.connect("begin; select * from d.dropped")
        self.connect("select 1", "drop table d.dropped;")
        self.assert_waits("mysql_rm_table")

    def test_sleep_and_the_table_lock_that_it_holds(self):
        self.connect("select 1", "select sleep(3600) from d.whole;")
        self.assert_waits("Item_func_sleep::val_int")
        self.connect("select 1", "update d.whole set i = 3;")
        self.assert_waits("mysql_lock_tables")


class TestMySQL(Family, ServerTest):
    comm = "mysqld"
    log_reader = PROGRAMS / "mysqlbinlog"

    @classmethod
    def setup_class(cls):
        server = (PROGRAMS / "mysqld", *cls.options(), "--mysqlx=0")
        run(*server, "--initialize-insecure", timeout=900)
        cls.start(*server)
        cls.use(PROGRAMS / "mysql")


class TestMariaDB(Family, ServerTest):
    comm = "mariadbd"
    log_reader = "mariadb-binlog"
    disk = "io_uring"

    @classmethod
    def setup_class(cls):
        cls.start("/usr/sbin/mariadbd", *cls.options(), "--skip-grant-tables",
                  f"--innodb-linux-aio={cls.disk}")
        cls.use("mariadb")


class TestMariaDBWithLibaio(TestMariaDB):
    disk = "aio"
