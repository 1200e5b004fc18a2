# Prometheus's rules for dwell. See docs/incidents.md.
groups:
  - name: dwell
    rules:
      - alert: DwellIncident
        expr: dwell_incident_start_timestamp_seconds > 0
        # A shorter one is over before anyone could look, and `dwell incidents` still lists it.
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.service_name }} on {{ $labels.instance }} is unlike its own past"
          description: "It began at {{ $value | humanizeTimestamp }}. On that host, `dwell incidents` says why."
