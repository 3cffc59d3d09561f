# zaroz.yaml is rendered from this base by `make generate`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- namespace.yaml
- priority.yaml
- crds/zaroz.dev_allocations.yaml
- crds/zaroz.dev_units.yaml
- crds/zaroz.dev_workloads.yaml
- agent
- controller
