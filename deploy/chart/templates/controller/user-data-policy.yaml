# This policy refuses user data that is nested too deep. CEL cannot recurse, so it searches the value's text
# for 101 arrays or objects that open before any closes. User data that is too deep in another way is stored,
# and the controller then reports it.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: zaroz-user-data
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [zaroz.dev], apiVersions: [v1], resources: [workloads, units, allocations], operations: [CREATE, UPDATE], scope: "*"}
  matchConditions:
  - name: edited
    expression: >-
      ['userData', 'userDataJSON'].exists(field, dyn(object.spec)[?field].hasValue() &&
        (oldObject == null || dyn(object.spec)[?field] != dyn(oldObject.spec)[?field]))
  # The search is slow, and the controller has checked the depth of all that it writes.
  - name: user
    expression: >-
      !request.userInfo.username.matches('^system:serviceaccount:[^:]+:zaroz-controller$') ||
      !authorizer.group('zaroz.dev').resource('units').subresource('status').check('patch').allowed()
  variables:
  - name: value
    expression: dyn(object.spec).?userData.orValue(dyn(0))
  - name: text
    expression: >-
      type(variables.value) == list || type(variables.value) == map ?
      '%s'.format([variables.value]) : string(object.spec.?userDataJSON.orValue(''))
  validations:
  - expression: >-
      !variables.text.matches(r'^(?:[^"]|"(?:[^"\\]|\\.)*")*?(?:[\[{](?:[^\[\]{}"]|"(?:[^"\\]|\\.)*")*){101}')
    message: user data is nested more than 100 levels deep
  # A match that came over HTTPS has userDataJSON, and an edit of userData would otherwise have no effect.
  - expression: >-
      request.kind.kind != 'Allocation' || oldObject == null ||
      !dyn(object.spec).?userData.hasValue() || !dyn(object.spec).?userDataJSON.hasValue()
    message: "userData and userDataJSON would both be set: remove the one that has the old roster"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: zaroz-user-data
spec:
  policyName: zaroz-user-data
  validationActions: [Deny]
