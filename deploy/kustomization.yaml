# The kustomize base. `make generate` renders zaroz.yaml from the chart.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [zaroz.yaml]
configurations: [kustomize-fields.yaml]
