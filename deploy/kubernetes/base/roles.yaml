# No CPU limits: a throttled monitor stands still for up to 100 ms, and its alarms with it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cutwatch-monitor
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: { app.kubernetes.io/component: monitor }
  template:
    metadata:
      labels: { app.kubernetes.io/component: monitor }
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/component: monitor }
      containers:
        - name: cutwatch
          args: [monitor]
          resources:
            requests: { cpu: "1", memory: 512Mi }
            limits: { memory: 2Gi }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: cutwatch-monitor
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/component: monitor }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cutwatch-process
spec:
  replicas: 1
  selector:
    matchLabels: { app.kubernetes.io/component: process }
  template:
    metadata:
      labels: { app.kubernetes.io/component: process }
    spec:
      containers:
        - name: cutwatch
          args: [process]
          resources:
            requests: { cpu: 500m, memory: 512Mi }
            limits: { memory: 2Gi }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cutwatch-recompute
spec:
  replicas: 1
  selector:
    matchLabels: { app.kubernetes.io/component: recompute }
  template:
    metadata:
      labels: { app.kubernetes.io/component: recompute }
    spec:
      containers:
        - name: cutwatch
          args: [recompute, --every, "2"]
          resources:
            requests: { cpu: 250m, memory: 512Mi }
            limits: { memory: 2Gi }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cutwatch-react
spec:
  # One acts, and the other stands by.
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: { app.kubernetes.io/component: react }
  template:
    metadata:
      labels: { app.kubernetes.io/component: react }
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/component: react }
      containers:
        - name: cutwatch
          args: [react]
          resources:
            requests: { cpu: 500m, memory: 256Mi }
            limits: { memory: 1Gi }
