apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: zaroz-service-selector
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [services], operations: [CREATE, UPDATE], scope: "*"}
    objectSelector:
      matchExpressions: [{key: zaroz.dev/workload, operator: Exists}]
  # Exempt two updates that the selector above also matches: one that removes the label, and any update of a
  # Service that is being deleted, so that its finalizers can still be removed.
  matchConditions:
  - name: labelled
    expression: "'zaroz.dev/workload' in object.metadata.?labels.orValue({}) && !has(object.metadata.deletionTimestamp)"
  validations:
  - expression: "size(object.spec.?selector.orValue({})) == 0 || object.spec.?clusterIP.orValue('') == 'None'"
    message: >-
      remove spec.selector: the label zaroz.dev/workload already chooses this Service's units,
      and with a selector Kubernetes would send players to full ones too
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: zaroz-service-selector
spec:
  policyName: zaroz-service-selector
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: zaroz-service-annotations
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [services], operations: [CREATE, UPDATE], scope: "*"}
    objectSelector:
      matchExpressions: [{key: zaroz.dev/workload, operator: Exists}]
  matchConditions:
  - name: labelled
    expression: "'zaroz.dev/workload' in object.metadata.?labels.orValue({}) && !has(object.metadata.deletionTimestamp)"
  variables:
  - name: balance
    expression: "object.metadata.?annotations[?'zaroz.dev/balance'].orValue('').trim().lowerAscii()"
  - name: slices
    expression: "object.metadata.?annotations[?'zaroz.dev/slices'].orValue('').trim().lowerAscii()"
  validations:
  - expression: "variables.balance in ['', 'local-first', 'cluster']"
    message: the annotation zaroz.dev/balance must be local-first or cluster
  - expression: "variables.slices in ['', 'keep-serving', 'ready-only']"
    message: the annotation zaroz.dev/slices must be keep-serving or ready-only
  - expression: "variables.balance != 'cluster' || object.spec.?externalTrafficPolicy.orValue('') != 'Local'"
    message: >-
      zaroz.dev/balance: cluster sends players to other nodes, which externalTrafficPolicy: Local forbids:
      remove one of the two
  - expression: "variables.slices != 'ready-only' || object.spec.?type.orValue('') != 'LoadBalancer'"
    message: >-
      zaroz.dev/slices: ready-only is not for a LoadBalancer, whose address could be withdrawn under the players of
      full units: give the proxy a ClusterIP Service of its own
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: zaroz-service-annotations
spec:
  policyName: zaroz-service-annotations
  validationActions: [Deny]
---
# These rules are not in the CRD, because they loop over unbounded lists in the pod template and would exceed
# a CRD's CEL cost budget.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: zaroz-workload-template
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [zaroz.dev], apiVersions: [v1], resources: [workloads], operations: [CREATE, UPDATE], scope: "*"}
  matchConditions:
  - name: edited
    expression: "oldObject == null || object.spec != oldObject.spec"
  variables:
  - name: pod
    expression: object.spec.template.spec
  - name: running
    expression: "variables.pod.containers + variables.pod.?initContainers.orValue([]).filter(c, c.?restartPolicy.orValue('') == 'Always')"
  - name: passthrough
    expression: "object.spec.?portPolicy.orValue('') == 'passthrough' ? object.spec.?publicPorts.orValue([]) : []"
  - name: onHostPort
    expression: >-
      variables.passthrough.filter(name, variables.pod.?hostNetwork.orValue(false) ||
      variables.pod.containers.exists(c, c.?ports.orValue([]).exists(p,
      p.?name.orValue('') == name && p.?hostPort.orValue(0) != 0 && p.?hostIP.orValue('') in ['', '0.0.0.0'])))
  - name: probed
    expression: >-
      variables.passthrough.filter(name, variables.running.exists(owner, owner.?ports.orValue([]).exists(p,
      p.?name.orValue('') == name && !(name in variables.onHostPort) &&
      variables.running.exists(c, [c.?startupProbe, c.?readinessProbe, c.?livenessProbe].exists(probe,
      [probe.?httpGet.?port, probe.?tcpSocket.?port, probe.?grpc.?port].exists(target, target.hasValue() &&
      (string(target.value()) == name || string(target.value()) == string(p.containerPort) && p.?protocol.orValue('TCP') == 'TCP')))))))
  - name: redirected
    expression: >-
      variables.onHostPort.filter(name, variables.running.exists(c, c.?ports.orValue([]).exists(p,
      p.?name.orValue('') == name && p.?hostPort.orValue(0) != 0 && p.hostPort != p.containerPort)))
  - name: unknown
    expression: >-
      object.spec.?publicPorts.orValue([]).filter(name,
      !variables.running.exists(c, c.?ports.orValue([]).exists(p, p.?name.orValue('') == name)))
  - name: container
    expression: "object.spec.template.?metadata.?annotations[?'zaroz.dev/container'].orValue('')"
  validations:
  - expression: size(variables.unknown) == 0
    messageExpression: "'spec.publicPorts: no container port in the template is named ' + variables.unknown[0]"
  - expression: "object.spec.?portPolicy.orValue('') != 'passthrough' || size(variables.passthrough) > 0"
    message: "spec.portPolicy: passthrough applies to public ports, and spec.publicPorts names none"
  - expression: "!object.spec.template.?metadata.?annotations[?'zaroz.dev/port-policy'].hasValue()"
    message: "spec.template.metadata.annotations[zaroz.dev/port-policy]: on a Workload, set spec.portPolicy instead"
  - expression: size(variables.probed) == 0
    messageExpression: >-
      'spec.portPolicy: a probe connects to the passthrough port ' + variables.probed[0] + ', but the program listens on
      its public number, which the kubelet does not know: probe another port, or use an exec probe'
  - expression: size(variables.redirected) == 0
    messageExpression: >-
      'spec.portPolicy: the hostPort of the passthrough port ' + variables.redirected[0] + ' differs from its
      containerPort: make the two equal, or remove the hostPort'
  - expression: "variables.container == '' || variables.pod.containers.exists(c, c.name == variables.container)"
    messageExpression: "'spec.template.metadata.annotations[zaroz.dev/container]: no container is named ' + variables.container"
  - expression: "variables.pod.containers.all(c, c.?image.orValue('') != '')"
    message: "spec.template.spec.containers: each needs an image"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: zaroz-workload-template
spec:
  policyName: zaroz-workload-template
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: zaroz-controller-nodes
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [nodes], operations: [UPDATE], scope: "*"}
  matchConditions:
  - name: controller
    expression: request.userInfo.username.matches('^system:serviceaccount:[^:]+:zaroz-controller$')
  variables:
  - name: shields
    expression: >-
      ['zaroz.dev/shields', 'cluster-autoscaler.kubernetes.io/scale-down-disabled', 'karpenter.sh/do-not-disrupt',
      'zaroz.dev/relay-only-since', 'delay-deletion.cluster-autoscaler.kubernetes.io/zaroz',
      'zaroz.dev/drift-since', 'zaroz.dev/spot-warning']
  - name: labels
    expression: object.metadata.?labels.orValue({})
  - name: oldLabels
    expression: oldObject.metadata.?labels.orValue({})
  - name: now
    expression: object.metadata.?annotations.orValue({})
  - name: old
    expression: oldObject.metadata.?annotations.orValue({})
  validations:
  - expression: >-
      object.?spec == oldObject.?spec && object.metadata.?finalizers == oldObject.metadata.?finalizers &&
      variables.labels.all(k, variables.oldLabels[?k] == variables.labels[?k] ||
        k == 'zaroz.dev/node-uid' && variables.labels[k] == dyn(object).metadata.uid) &&
      variables.oldLabels.all(k, k in variables.labels) &&
      variables.now.all(k, k in variables.shields || variables.old[?k] == variables.now[?k]) &&
      variables.old.all(k, k in variables.shields || k in variables.now)
    message: the controller may change only its annotations for autoscalers, and set the label zaroz.dev/node-uid to the node's UID
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: zaroz-controller-nodes
spec:
  policyName: zaroz-controller-nodes
  validationActions: [Deny]
