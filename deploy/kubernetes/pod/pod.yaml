# What every role's pod has in common.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: every-role
spec:
  template:
    metadata:
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9640"
    spec:
      automountServiceAccountToken: false
      # A Service's variables could pass for cutwatch's own, as CUTWATCH_METRICS_PORT would.
      enableServiceLinks: false
      # Time to flush, checkpoint and leave the consumer group.
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: cutwatch
          image: cutwatch:0.2.0
          env:
            - { name: CUTWATCH_METRICS_PORT, value: "9640" }
            - { name: CUTWATCH_METRICS_HOST, value: 0.0.0.0 }
            - { name: CUTWATCH_LOG_FORMAT, value: json }
          ports:
            - { name: metrics, containerPort: 9640 }
          startupProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            periodSeconds: 5
            timeoutSeconds: 4
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: home, mountPath: /var/lib/cutwatch }
            - { name: settings, mountPath: /var/lib/cutwatch/cutwatch.toml, subPath: cutwatch.toml }
            - { name: secrets, mountPath: /run/secrets/cutwatch, readOnly: true }
            - { name: kernel-cache, mountPath: /var/cache/cutwatch }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: home, emptyDir: {} }
        - { name: settings, configMap: { name: cutwatch } }
        # 0440: libpq takes a key that root owns and the group may read.
        - { name: secrets, secret: { secretName: cutwatch, defaultMode: 288 } }
        - { name: kernel-cache, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
