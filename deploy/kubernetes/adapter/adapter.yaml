apiVersion: apps/v1
kind: Deployment
metadata:
  name: cutwatch-adapter
spec:
  replicas: 1
  # Two adapters for one machine would keep resetting each other's stream.
  strategy: { type: Recreate }
  selector:
    matchLabels: { app.kubernetes.io/component: adapter }
  template:
    metadata:
      labels: { app.kubernetes.io/component: adapter }
    spec:
      containers:
        - name: cutwatch
          args: [adapter]
          resources:
            requests: { cpu: 500m, memory: 256Mi }
            limits: { memory: 1Gi }
