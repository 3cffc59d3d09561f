# The controller sets spec.stopped when a request unit's program ends. A manifest that says false would undo that at
# each apply. Programs leave a false out, and the usual way to start a unit is an update, so neither gets this warning.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: zaroz-unit-stopped
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
    - {apiGroups: [zaroz.dev], apiVersions: [v1], resources: [units], operations: [CREATE], scope: "*"}
  validations:
  - expression: object.spec.?stopped.orValue(true) != false
    message: >-
      leave "stopped: false" out of a manifest: Zaroz sets that field when the unit stops, and each apply would start it again
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: zaroz-unit-stopped
spec:
  policyName: zaroz-unit-stopped
  validationActions: [Warn]
