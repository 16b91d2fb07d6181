apiVersion: apps/v1
kind: Deployment
metadata:
  name: cutwatch-serve
spec:
  replicas: 1
  selector:
    matchLabels: { app.kubernetes.io/component: serve }
  template:
    metadata:
      labels: { app.kubernetes.io/component: serve }
    spec:
      containers:
        - name: cutwatch
          args: [serve, --host, 0.0.0.0]
          ports:
            - { name: http, containerPort: 8640 }
          resources:
            requests: { cpu: 250m, memory: 512Mi }
            limits: { memory: 2Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: cutwatch-console
spec:
  selector: { app.kubernetes.io/component: serve }
  ports:
    - { name: http, port: 80, targetPort: http }
