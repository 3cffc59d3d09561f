# The controller sets spec.stopped when a request unit's program ends. A manifest that says false would undo that at
# each apply. A patch or an edit that starts a unit once gets no warning.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: zaroz-unit-stopped
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
    - {apiGroups: [zaroz.dev], apiVersions: [v1], resources: [units], operations: [CREATE, UPDATE], scope: "*"}
  matchConditions:
  - name: set-to-false
    expression: "!object.spec.?stopped.orValue(true) && (oldObject == null || oldObject.spec.?stopped.orValue(true))"
  variables:
  # A client-side apply keeps the manifest in an annotation, and a server-side one lists the manifest's fields.
  - name: applied
    expression: >-
      object.metadata.?annotations[?'kubectl.kubernetes.io/last-applied-configuration'].orValue('').contains('"stopped":false') ||
      dyn(object.metadata).?managedFields.orValue([]).exists(m, m.operation == 'Apply' && m.?fieldsV1[?'f:spec'][?'f:stopped'].hasValue())
  validations:
  - expression: oldObject != null && !variables.applied
    message: >-
      leave "stopped: false" out of a manifest, which starts the unit too: Zaroz sets that field when the unit stops, and each
      apply would start it again
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: zaroz-unit-stopped
spec:
  policyName: zaroz-unit-stopped
  validationActions: [Warn]
