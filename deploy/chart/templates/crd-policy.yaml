# Deleting a CRD deletes every object of its kind. This policy refuses to delete Zaroz's three CRDs, so that
# Workloads and their matches survive an accidental `kubectl delete -f zaroz.yaml`.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: zaroz-keep-crds
spec:
  matchConstraints:
    resourceRules:
    - apiGroups: [apiextensions.k8s.io]
      apiVersions: ["*"]
      operations: [DELETE]
      resources: [customresourcedefinitions]
      scope: "*"
  matchConditions:
  - name: ours
    expression: oldObject.metadata.name in ['workloads.zaroz.dev', 'units.zaroz.dev', 'allocations.zaroz.dev']
  validations:
  - expression: "oldObject.metadata.?annotations[?'zaroz.dev/allow-delete'].orValue('') == 'true'"
    messageExpression: >-
      'this would delete every object of the kind and end their matches; if you mean that, first run: kubectl annotate crd ' +
      oldObject.metadata.name + ' zaroz.dev/allow-delete=true'
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: zaroz-keep-crds
spec:
  policyName: zaroz-keep-crds
  validationActions: [Deny]
