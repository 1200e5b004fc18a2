# A Parca server that scrapes dwell: parca --config-path parca.yaml
object_storage:
  bucket:
    type: FILESYSTEM
    config:
      directory: ./data

scrape_configs:
  - job_name: dwell
    scrape_interval: 10s
    # The default leaves 3 s for the answer, and a program's first naming can take longer.
    scrape_timeout: 30s
    # A `read` token from the daemon's --token-file.
    authorization:
      credentials_file: /etc/parca/dwell.token
    static_configs:
      - targets: ["127.0.0.1:7117"]
    profiling_config:
      pprof_config:
        process_cpu: {enabled: true, path: /debug/pprof/profile, delta: true}
        offcpu: {enabled: true, path: /debug/pprof/offcpu, delta: true}
        # These are Go's, and on by default.
        memory: {enabled: false}
        block: {enabled: false}
        goroutine: {enabled: false}
        mutex: {enabled: false}
