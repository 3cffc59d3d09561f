# kubectl apply -k examples/node
resources: [workload.yaml]
configMapGenerator:
- name: node-unit
  files: [unit.mjs]
  options: {disableNameSuffixHash: true} # kustomize would not find the name in a Workload
