# What DOCA's hardware counters need besides. The image must have DOCA's libraries. This has not been run on hardware.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: privileges.yaml
