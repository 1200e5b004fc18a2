"""The latency of a pool's jobs, when few of the waits between them get a stack."""
from common import MS, functions, workload
from live.harness import LiveTest


class Pool(LiveTest):
    def test_jobs_stay_apart_and_the_one_stall_is_found(self):
        daemon = self.serve()
        desk = self.start_ready(workload("desk"))
        since = daemon.now()
        self.go(desk)
        total_ns = int(desk.stdout.read())
        query = f"pid={desk.pid}&since={since}"

        job = next(node for node in daemon.api(f"tree?limit=1000&{query}")["nodes"]
                   if node["function"] == "do_job")
        self.assertLessEqual(job["total_ns"]["conservative"], total_ns)
        # One job in ten gets a sample: 50, with a standard deviation of 7.
        self.assertGreater(job["runs"], 20)
        first = daemon.api(f"rank?slow&{query}")["paths"][0]
        self.assertIn("retry", functions(first["frames"]))
        self.assertAlmostEqual(first["blocked_ns"], 200 * MS, delta=5 * MS)
