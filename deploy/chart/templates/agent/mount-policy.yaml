# Without its own sub-path a pod would see, and could signal for, every unit on its node.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: zaroz-unit-mount
spec:
  failurePolicy: Fail
  matchConstraints:
    # This selects every namespace. Left out, it would stay as it was in an install that Helm takes over.
    namespaceSelector:
      matchExpressions: [{key: kubernetes.io/metadata.name, operator: Exists}]
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods], scope: "*"}
    - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods/ephemeralcontainers], scope: "*"}
  matchConditions:
  # The agent mounts all of /run/zaroz. It is known by its permissions, so that it may be installed in any namespace.
  - name: not-the-agent
    expression: >-
      object.spec.?serviceAccountName.orValue('') != 'zaroz-agent' ||
      !authorizer.serviceAccount(request.namespace, 'zaroz-agent').group('zaroz.dev').resource('units').subresource('status').check('patch').allowed()
  variables:
  - name: volumes
    expression: >-
      object.spec.?volumes.orValue([]).filter(v,
        has(v.hostPath) && v.hostPath.path.matches('^[/.]*(var/[/.]*)?run/[/.]*zaroz(/.*)?$'))
  - name: containers
    expression: >-
      dyn(object.spec.containers) + dyn(object.spec.?initContainers.orValue([])) +
      dyn(object.spec.?ephemeralContainers.orValue([]))
  validations:
  - expression: variables.volumes.all(v, v.hostPath.path.matches('^/run/zaroz/units/?$'))
    message: "the hostPath of a Zaroz volume must be /run/zaroz/units"
  - expression: >-
      variables.volumes.all(v, variables.containers.all(c, c.?volumeMounts.orValue([]).all(m,
        m.name != v.name || c.?env.orValue([]).exists(e,
          m.?subPathExpr.orValue('') in ['$(' + e.name + ')/zaroz', '$(' + e.name + ')/zaroz/'] &&
          c.env.all(same, same.name != e.name || same.?valueFrom.?fieldRef.?fieldPath.orValue('') == 'metadata.uid')))))
    message: >-
      each mount of /run/zaroz/units needs "subPathExpr: $(POD_UID)/zaroz", and its container needs
      "env: [{name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}]"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: zaroz-unit-mount
spec:
  policyName: zaroz-unit-mount
  validationActions: [Deny]
