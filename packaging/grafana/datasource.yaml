# Goes into /etc/grafana/provisioning/datasources/. Grafana fills in the two variables from its
# environment: the daemon's address as Grafana reaches it, and a read token from its token file.
apiVersion: 1
datasources:
  - name: dwell
    uid: dwell
    type: grafana-pyroscope-datasource
    access: proxy
    url: $DWELL_URL
    basicAuth: true
    # dwell looks only at the password.
    basicAuthUser: grafana
    secureJsonData:
      basicAuthPassword: $DWELL_TOKEN
    jsonData:
      # Grafana's default is 15s. Samples have their own times, so shorter steps are true too.
      minStep: 1s
