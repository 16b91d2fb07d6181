# The base, and an adapter for the machines that have one in its cutwatch.toml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base, adapter.yaml]
components: [../pod]
labels:
  - pairs: { app.kubernetes.io/name: cutwatch }
    includeSelectors: true
