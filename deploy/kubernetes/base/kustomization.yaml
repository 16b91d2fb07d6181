# The roles. Kafka, Redis, PostgreSQL and the Secret `cutwatch` are yours: see docs/deploy.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [roles.yaml, console.yaml]
components: [../pod]
labels:
  - pairs: { app.kubernetes.io/name: cutwatch }
    includeSelectors: true
configMapGenerator:
  - name: cutwatch
    files: [cutwatch.toml]
