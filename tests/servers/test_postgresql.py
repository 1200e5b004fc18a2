"""PostgreSQL waits for everything in epoll_wait, as it does for its clients."""
from servers.case import ServerTest
from servers.database import Database
from support.postgresql import Cluster


class TestPostgreSQL(Database, ServerTest):
    comm = "postgres"

    @classmethod
    def setup_class(cls):
        cluster = Cluster(cls, cls.add_class_cleanup, "-c", "synchronous_standby_names=absent",
                          "-c", "synchronous_commit=local")
        cls.client = (*cluster.client("psql"), "-v", "ON_ERROR_STOP=1", "postgres")
        cls.set_up("create table updated as select 1 as i; create table dropped (i int); "
                   "create table pinned as select generate_series(1, 3) as i; "
                   "delete from pinned where i = 3")

    def test_row_lock(self):
        self.connect("begin; update updated set i = 2")
        self.connect("begin", "update updated set i = 3;")
        self.assert_waits("heap_update")

    def test_table_lock(self):
        self.connect("begin; select * from dropped")
        self.connect("begin", "drop table dropped;")
        self.assert_waits("RemoveRelations")

    def test_page_that_a_cursor_holds(self):
        self.connect("begin; declare c cursor for select * from pinned; fetch c")
        self.connect("select 1", "vacuum freeze pinned;")
        self.assert_waits("ExecVacuum")

    def test_sleep(self):
        self.connect("select 1", "select pg_sleep(3600);")
        self.assert_waits("pg_sleep")

    def test_standby_that_does_not_answer(self):
        self.connect("set synchronous_commit = on", "create table copied (i int);")
        self.assert_waits("SyncRepWaitForLSN")
