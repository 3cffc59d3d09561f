# These policies know an agent by its name alone, because kustomize changes no namespace inside an expression.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: zaroz-agent-own-node
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [zaroz.dev], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [units, units/status], scope: "*"}
    - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods/status], scope: "*"}
    - {apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [pods], scope: "*"}
  matchConditions:
  - name: agent
    expression: request.userInfo.username.matches('^system:serviceaccount:[^:]+:zaroz-agent$')
  variables:
  - name: node
    expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue(['(none)'])[0]
  - name: pod
    expression: request.resource.resource == 'pods'
  - name: status
    expression: request.?subResource.orValue('') == 'status'
  - name: before
    expression: "oldObject == null ? dyn(object) : dyn(oldObject)"
  - name: after
    expression: "object == null ? dyn(oldObject) : dyn(object)"
  - name: labelsBefore
    expression: variables.before.metadata.?labels.orValue({})
  - name: labelsAfter
    expression: variables.after.metadata.?labels.orValue({})
  validations:
  - expression: >-
      [variables.before, variables.after].all(o,
        (variables.pod ? o.spec.?nodeName : o.spec.?node).orValue('') == variables.node)
    messageExpression: "'an agent may write only the pods and Units of its own node, which is ' + variables.node"
    reason: Forbidden
  - expression: >-
      !variables.pod ||
      variables.labelsAfter.all(k, k in ['zaroz.dev/shielded', 'zaroz.dev/allocation'] || variables.labelsBefore[?k] == variables.labelsAfter[?k]) &&
      variables.labelsBefore.all(k, k == 'zaroz.dev/allocation' || k in variables.labelsAfter)
    message: of a pod's labels, an agent may change only zaroz.dev/shielded and zaroz.dev/allocation
    reason: Forbidden
  - expression: >-
      request.operation != 'DELETE' || variables.before.status.phase in ['Succeeded', 'Failed'] ||
      variables.before.spec.restartPolicy == 'Always' &&
      variables.before.metadata.?ownerReferences.orValue([]).exists(o, o.?controller.orValue(false)) &&
      variables.before.spec.?volumes.orValue([]).exists(v,
        v.?hostPath.?path.orValue('').startsWith('/run/zaroz/units') || v.?csi.?driver.orValue('') == 'zaroz.dev')
    message: an agent may delete only a pod that has finished, or a unit that its owner will replace
    reason: Forbidden
  - expression: >-
      variables.pod || variables.status || variables.after.spec.origin == 'pod' &&
      ['allocation', 'released', 'drain', 'stopped', 'userData', 'userDataJSON'].all(field,
        variables.after.spec[?field] == (oldObject == null ? optional.none() : variables.before.spec[?field]))
    message: an agent may only create a Unit of origin pod, and keep its labels and workload
    reason: Forbidden
  - expression: >-
      variables.pod || variables.before.?status.?phase == variables.after.?status.?phase
    message: a Unit's phase is the controller's to write
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: zaroz-agent-own-node
spec:
  policyName: zaroz-agent-own-node
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: zaroz-agent-own-offers
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [zaroz.dev], apiVersions: ["*"], operations: [UPDATE], resources: [allocations/status], scope: "*"}
  matchConditions:
  - name: agent
    expression: request.userInfo.username.matches('^system:serviceaccount:[^:]+:zaroz-agent$')
  variables:
  - name: node
    expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue(['(none)'])[0]
  - name: before
    expression: oldObject.?status.?phase.orValue('Pending')
  - name: after
    expression: object.?status.?phase.orValue('Pending')
  validations:
  - expression: oldObject.spec.?candidate.?node.orValue('') == variables.node
    messageExpression: "'an agent may answer only the offers to its own node, which is ' + variables.node"
    reason: Forbidden
  - expression: >-
      !object.?status.?end.hasValue() && !object.?status.?joined.hasValue() && variables.before in ['Pending', 'Allocated'] &&
      (variables.after == 'Allocated' ? object.?status.?unit == oldObject.spec.?candidate.?unit :
        variables.after == variables.before && !object.?status.?unit.hasValue())
    message: an agent may only decline an offer, or accept it for the candidate
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: zaroz-agent-own-offers
spec:
  policyName: zaroz-agent-own-offers
  validationActions: [Deny]
