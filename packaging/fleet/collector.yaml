# An OpenTelemetry collector that takes dwell's profiles and passes them on to Pyroscope:
#
#   otelcol --feature-gates=service.profilesSupport --config collector.yaml
#   dwell serve --otlp-url http://COLLECTOR:4318
#
# Its receiver asks for no credentials, so keep it on a network that you trust.
receivers:
  otlp:
    protocols:
      http:
        endpoint: 0.0.0.0:4318

exporters:
  otlp:
    endpoint: pyroscope:4040
    tls:
      insecure: true
    # Without a queue a failure reaches dwell, which still has the profile and sends it again.
    sending_queue:
      enabled: false
    retry_on_failure:
      enabled: false

service:
  pipelines:
    profiles:
      receivers: [otlp]
      exporters: [otlp]
