# zaroz.yaml is rendered from this base by `make generate`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- namespace.yaml
- priority.yaml
- crds/zaroz.dev_allocations.yaml
- crds/zaroz.dev_units.yaml
- crds/zaroz.dev_workloads.yaml
- crd-policy.yaml
- workload-policy.yaml
- agent
- controller
patches:
# Tell GitOps tools not to prune the CRDs, since they may remove crd-policy.yaml's guard first.
- target: {kind: CustomResourceDefinition}
  patch: |-
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: any
      annotations:
        argocd.argoproj.io/sync-options: Prune=false,Delete=false
        kustomize.toolkit.fluxcd.io/prune: disabled
