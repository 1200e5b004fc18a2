# Scrapes dwell's /metrics. Copy these into your prometheus.yml, and alerts.yml beside it.
rule_files:
  - alerts.yml
scrape_configs:
  - job_name: dwell
    scrape_interval: 15s
    # A `read` token from the daemon's --token-file. Without one, Prometheus must run on the same
    # host, and sees only its own threads unless it is in the group dwell.
    authorization:
      credentials_file: /etc/prometheus/dwell.token
    static_configs:
      - targets: ["127.0.0.1:7117"]
