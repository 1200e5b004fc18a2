"""Every route that needs to know its client, for the tests of access."""
import os

REPORTS = ("rank", "tree", "top", "threads", "syscalls", "labels", "stuck", "diff", "cpus",
           "explain")
PROFILES = ("profile", "offcpu", "wall", "syscalls", "spawns", "tasks")
CALLS = ("ProfileTypes", "LabelNames", "LabelValues", "Series", "SelectMergeStacktraces",
         "SelectMergeProfile", "SelectSeries", "Diff", "GetProfileStats")

READING = ([("GET", f"/api/v1/{name}")
            for name in (*REPORTS, "incidents", "status", "sources", "samples")] +
           [("GET", f"/debug/pprof/{name}?since=5m") for name in PROFILES] +
           [("GET", "/ui/app.js"), ("GET", "/api/v1/source?function=main")] +
           [("GET", path)
            for path in ("/", "/debug/pprof/", "/metrics", "/pyroscope/render-diff")] +
           [("POST", f"/querier.v1.QuerierService/{name}") for name in CALLS] +
           [("POST", "/settings.v1.SettingsService/Get")])
ADMIN = [("POST", "/api/v1/chunks"), ("POST", "/api/v1/zoom")]
READ_TOKEN, ADMIN_TOKEN = "read-0123456789abcdef", "admin-0123456789abcdef"


def write_tokens(folder, owner=None):
    """Returns the paths of files with both tokens, the read-only one, and the admin one."""
    texts = {"tokens": f"# for Grafana\nread {READ_TOKEN}\nadmin {ADMIN_TOKEN}\n",
             "read": READ_TOKEN, "admin": f"admin {ADMIN_TOKEN}\n"}
    for name, text in texts.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o600)
        if owner:
            os.chown(folder / name, owner, owner)
    return [folder / name for name in texts]
