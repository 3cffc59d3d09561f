apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- deployment.yaml
- rbac.yaml
- user-roles.yaml
- policies.yaml
- allocation-policy.yaml
- user-data-policy.yaml
- flow-control.yaml
