# kubectl apply -k examples/shell
resources: [workload.yaml]
configMapGenerator:
- name: shell-unit
  files: [unit.sh]
  options: {disableNameSuffixHash: true} # kustomize would not find the name in a Workload
