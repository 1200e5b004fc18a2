# dwell on every Linux node. docs/kubernetes.md has the steps, and the reason for each right.
apiVersion: v1
kind: Namespace
metadata:
  name: dwell
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: dwell
  namespace: dwell
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: dwell
  template:
    metadata:
      labels:
        app.kubernetes.io/name: dwell
    spec:
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: dwell
          image: localhost/dwell:0.1.0 # replace it with the name in your registry
          args:
            - serve
            # - --otlp-url=http://collector.monitoring:4318
          securityContext:
            runAsUser: 0
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [SYS_ADMIN, SYS_PTRACE, DAC_READ_SEARCH, SYSLOG, SETUID, SETGID, KILL, IPC_LOCK]
            seccompProfile:
              type: RuntimeDefault
            appArmorProfile:
              type: Unconfined
            seLinuxOptions:
              type: spc_t
          resources:
            requests:
              cpu: 50m
              memory: 256Mi
            limits:
              memory: 4Gi
          volumeMounts:
            - {name: history, mountPath: /var/lib/dwell}
            - {name: socket, mountPath: /run/dwell}
            - {name: scratch, mountPath: /var/tmp}
      volumes:
        - name: history
          hostPath: {path: /var/lib/dwell, type: DirectoryOrCreate}
        - name: socket
          emptyDir: {}
        - name: scratch
          emptyDir: {}
