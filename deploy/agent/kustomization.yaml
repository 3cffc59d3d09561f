apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- daemonset.yaml
- rbac.yaml
- own-node-policy.yaml
- mount-policy.yaml
