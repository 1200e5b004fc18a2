rule_files:
  - ../../../packaging/fleet/alerts.yml
evaluation_interval: 15s
tests:
  - interval: 15s
    input_series:
      - series: 'dwell_incident_start_timestamp_seconds{instance="db1:7117",service_name="shop"}'
        values: "_x4 1800000000x11 stale"
    alert_rule_test:
      - eval_time: 1m30s
        alertname: DwellIncident
      - eval_time: 2m30s
        alertname: DwellIncident
        exp_alerts:
          - exp_labels: {severity: warning, instance: "db1:7117", service_name: shop}
            exp_annotations:
              summary: shop on db1:7117 is unlike its own past
              description: It began at 2027-01-15 08:00:00 +0000 UTC. On that host, `dwell incidents` says why.
      - eval_time: 4m30s
        alertname: DwellIncident
