apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: zaroz-controller-fields
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [zaroz.dev], apiVersions: [v1], resources: [allocations], operations: [CREATE, UPDATE], scope: "*"}
    # A Unit may be created with these fields, so that a backup of a request unit can be restored.
    - {apiGroups: [zaroz.dev], apiVersions: [v1], resources: [units], operations: [UPDATE], scope: "*"}
  matchConditions:
  # Zaroz's own accounts are known by a permission that holds in all namespaces, since kustomize could not change the name
  # of a namespace here. Agents have their own policies.
  - name: user
    expression: >-
      !request.userInfo.username.matches('^system:serviceaccount:[^:]+:zaroz-(controller|agent)$') ||
      !authorizer.group('zaroz.dev').resource('units').subresource('status').check('patch').allowed()
  # A saved Allocation of the first release can be created again. Its candidate names no node, and so is no offer.
  - name: not-saved
    expression: >-
      oldObject != null || !dyn(object.spec).?candidate.?version.hasValue() || dyn(object.spec).?candidate.?node.hasValue()
  variables:
  - name: changed
    expression: >-
      ['expires', 'candidate', 'allocation', 'released', 'drain', 'lastRun', 'requestedAt', 'restartAfter', 'revision', 'node'].filter(field,
        dyn(object.spec)[?field] != (oldObject == null ? optional.none() : dyn(oldObject.spec)[?field]))
  validations:
  - expression: size(variables.changed) == 0
    messageExpression: >-
      'spec.' + variables.changed[0] + ' is written by the controller: leave it out of a new object, and use
      kubectl apply instead of replace for one that exists'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: zaroz-controller-fields
spec:
  policyName: zaroz-controller-fields
  validationActions: [Deny]
---
# The controller records the end of a match before it deletes the Allocation. One of the first release, which may still
# lead while new replicas serve, would take each new match for ended. This keeps it from deleting them.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: zaroz-allocation-end
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [zaroz.dev], apiVersions: [v1], resources: [allocations], operations: [DELETE], scope: "*"}
  matchConditions:
  - name: controller
    expression: request.userInfo.username.matches('^system:serviceaccount:[^:]+:zaroz-controller$')
  validations:
  - expression: "oldObject.?status.?phase.orValue('') != 'Allocated' || !oldObject.spec.?candidate.?node.hasValue()"
    message: this replica of the controller is older than the match, and cannot end it; repeat the request after the upgrade
    # That release answers 503 for this reason, so its caller tries again. For the other reasons it answers 400 or 403.
    reason: RequestEntityTooLarge
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: zaroz-allocation-end
spec:
  policyName: zaroz-allocation-end
  validationActions: [Deny]
