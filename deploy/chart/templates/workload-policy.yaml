# This policy refuses a template for the usual slips that would have its pods refused later. A Workload that was stored
# with one can still be scaled, since only an edited template is checked.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: zaroz-workload-pod
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [zaroz.dev], apiVersions: [v1], resources: [workloads], operations: [CREATE, UPDATE], scope: "*"}
  matchConditions:
  - name: edited
    expression: >-
      oldObject == null || object.spec.template != oldObject.spec.template ||
      object.spec.?volumeClaimTemplates != oldObject.spec.?volumeClaimTemplates
  variables:
  - {name: pod, expression: dyn(object.spec.template.spec)}
  - {name: containers, expression: "variables.pod.containers + variables.pod.?initContainers.orValue([])"}
  - {name: claims, expression: "dyn(object.spec).?volumeClaimTemplates.orValue([])"}
  - {name: volumes, expression: "variables.pod.?volumes.orValue([]).map(v, v.name)"}
  - {name: mountable, expression: "variables.volumes + variables.claims.map(c, c.metadata.name) + ['zaroz']"}
  - {name: word, expression: "'[a-zA-Z0-9]([-_.a-zA-Z0-9]{0,61}[a-zA-Z0-9])?'"}
  - {name: key, expression: "'^([a-z0-9]([-.a-z0-9]*[a-z0-9])?/)?' + variables.word + '$'"}
  # Each of the next variables is a list of messages. Those of one container are joined into one.
  - name: names
    expression: >-
      (variables.containers.map(c, c.name) + variables.mountable).filter(name, !name.matches('^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$')).map(name,
        'the name "' + name + '" of a container or volume must have at most 63 lower-case letters, digits and dashes') +
      variables.containers.filter(c, !variables.containers.exists_one(other, other.name == c.name)).map(c,
        'two containers are named ' + c.name)
  - name: metadata
    expression: >-
      [dyn(object.spec.template).?metadata.?labels.orValue({}), variables.pod.?nodeSelector.orValue({})].map(labels,
        labels.filter(key, !key.matches(variables.key) || !labels[key].matches('^(' + variables.word + ')?$')).map(key,
          'the label "' + key + ': ' + labels[key] + '" is not valid: a key and a value have at most 63 letters, digits, dashes, dots and underscores')
      .join('; ')) +
      dyn(object.spec.template).?metadata.?annotations.orValue({}).filter(key, !key.lowerAscii().matches(variables.key)).map(key,
        'the name of the annotation "' + key + '" is not valid')
  - name: settings
    expression: >-
      (variables.pod.?dnsPolicy.orValue('') in ['', 'ClusterFirst', 'ClusterFirstWithHostNet', 'Default', 'None'] ? [] :
        ['dnsPolicy must be ClusterFirst, ClusterFirstWithHostNet, Default or None']) +
      variables.pod.?tolerations.orValue([]).filter(t, !(t.?operator.orValue('') in ['', 'Equal', 'Exists', 'Lt', 'Gt']) ||
        !(t.?effect.orValue('') in ['', 'NoSchedule', 'PreferNoSchedule', 'NoExecute'])).map(t,
        'a toleration\'s operator is Equal or Exists, and its effect NoSchedule, PreferNoSchedule or NoExecute') +
      variables.containers.filter(c, c.?image.orValue('') == '' || c.image != c.image.trim()).map(c,
        'container ' + c.name + ' needs an image, with no blanks around it') +
      variables.containers.filter(c, !(c.?imagePullPolicy.orValue('') in ['', 'Always', 'IfNotPresent', 'Never'])).map(c,
        'container ' + c.name + ': imagePullPolicy must be Always, IfNotPresent or Never')
  - name: ports
    expression: >-
      variables.containers.map(c, c.?ports.orValue([]).map(p,
        p.containerPort < 1 || p.containerPort > 65535 || p.?hostPort.orValue(0) < 0 || p.?hostPort.orValue(0) > 65535 ?
          'containerPort and hostPort must be from 1 to 65535' :
        p.?protocol.orValue('').upperAscii().matches('TCP.*UDP|UDP.*TCP') ?
          'a port has one protocol: list the port twice, once with TCP and once with UDP, under two names' :
        !(p.?protocol.orValue('') in ['', 'TCP', 'UDP', 'SCTP']) ?
          'protocol must be TCP, UDP or SCTP, in capitals' :
        variables.pod.?hostNetwork.orValue(false) && p.?hostPort.orValue(0) != 0 && p.hostPort != p.containerPort ?
          'with hostNetwork, hostPort must equal containerPort' :
        p.?name.orValue('') == '' ? '' :
        size(p.name) > 15 || !p.name.matches('^[a-z0-9]+(-[a-z0-9]+)*$') || !p.name.matches('[a-z]') ?
          'the name "' + p.name + '" must have at most 15 lower-case letters, digits and single dashes, and a letter among them' :
        !c.ports.exists_one(other, other.?name.orValue('') == p.name) ? 'two are named ' + p.name : ''
      ).filter(fault, fault != '').map(fault, 'container ' + c.name + ', ports: ' + fault).join('; '))
  - name: env
    expression: >-
      variables.containers.map(c, c.?env.orValue([]).filter(e, !e.name.matches('^[ -<>-~]+$') || e.?value.orValue('') != '' && has(e.valueFrom)).map(e,
        'container ' + c.name + ', env "' + e.name + '": a variable has a name without =, and either value or valueFrom').join('; '))
  - name: mounts
    expression: >-
      variables.containers.map(c, c.?volumeMounts.orValue([]).filter(m, !(m.name in variables.mountable)).map(m,
        'container ' + c.name + ' mounts ' + m.name + ', which is neither among the volumes nor among spec.volumeClaimTemplates').join('; '))
  - name: amounts
    expression: >-
      variables.containers.map(c, [c.?resources.?requests.orValue({}), c.?resources.?limits.orValue({})].map(given, given.map(name,
        !name.matches('^(cpu|memory|ephemeral-storage|hugepages-.+|.+/.+)$') ?
          name + ' is no resource: use cpu, memory, ephemeral-storage, hugepages-SIZE, or a name with a domain' :
        type(given[name]) == list || type(given[name]) == map ||
          !string(given[name]).matches('^[+]?[0-9.]+([a-zA-Z]*|[eE][-+]?[0-9]{1,3})$') ?
          name + ' must be an amount from 0 on, such as 0.5, 500m or 2Gi' : ''
      ).filter(fault, fault != '').join('; ')).filter(fault, fault != '').map(fault, 'container ' + c.name + ', resources: ' + fault).join('; '))
  - name: limits
    expression: >-
      variables.amounts.exists(fault, fault != '') ? [] : variables.containers.map(c, c.?resources.?requests.orValue({}).filter(name,
        name in c.resources.?limits.orValue({}) &&
        quantity(string(c.resources.requests[name])).isGreaterThan(quantity(string(c.resources.limits[name])))).map(name,
        'container ' + c.name + ', resources: the request for ' + name + ' is above its limit').join('; '))
  - name: probes
    expression: >-
      variables.containers.filter(c, [c.?startupProbe, c.?readinessProbe, c.?livenessProbe].exists(p, p.hasValue() &&
        ![p.?exec, p.?httpGet, p.?tcpSocket, p.?grpc].exists_one(handler, handler.hasValue()))).map(c,
        'container ' + c.name + ': a probe needs exactly one of exec, httpGet, tcpSocket and grpc') +
      variables.containers.filter(c, c.?livenessProbe.?successThreshold.orValue(1) > 1 || c.?startupProbe.?successThreshold.orValue(1) > 1).map(c,
        'container ' + c.name + ': successThreshold must be 1 in a liveness or startup probe')
  - name: faults
    expression: >-
      (variables.names + variables.metadata + variables.settings + variables.ports + variables.env + variables.mounts +
      variables.amounts + variables.limits + variables.probes).filter(fault, fault != '')
  validations:
  - expression: size(variables.faults) == 0
    messageExpression: "'spec.template: ' + variables.faults.join('; ').replace('\\n', ' ')"
  - expression: >-
      oldObject != null && object.spec.?volumeClaimTemplates == oldObject.spec.?volumeClaimTemplates ||
      variables.claims.all(c, size(c.?spec.?accessModes.orValue([])) > 0 && c.spec.?resources.?requests.?storage.hasValue())
    message: "spec.volumeClaimTemplates: each needs spec.accessModes and spec.resources.requests.storage"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: zaroz-workload-pod
spec:
  policyName: zaroz-workload-pod
  validationActions: [Deny]
---
# A CRD's own rules cannot see userData, because it has no schema.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: zaroz-one-user-data
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [zaroz.dev], apiVersions: [v1], resources: [workloads, units, allocations], operations: [CREATE, UPDATE], scope: "*"}
  validations:
  - expression: >-
      !has(dyn(object.spec).userData) || object.spec.?userDataJSON.orValue('') == '' ||
      oldObject != null && has(dyn(oldObject.spec).userData) && oldObject.spec.?userDataJSON.orValue('') != ''
    message: "spec.userData and spec.userDataJSON are both set: remove one"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: zaroz-one-user-data
spec:
  policyName: zaroz-one-user-data
  validationActions: [Deny]
---
# kubectl scale sees only replicas. This policy looks the Workload up, to warn of a number that its pool will not have.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: zaroz-scale-to-zero
spec:
  failurePolicy: Ignore
  paramKind: {apiVersion: zaroz.dev/v1, kind: Workload}
  matchConstraints:
    resourceRules:
    - {apiGroups: [zaroz.dev], apiVersions: [v1], resources: [workloads/scale], operations: [UPDATE], scope: "*"}
  validations:
  - expression: >-
      object.spec.?replicas.orValue(0) > 0 || params.metadata.name != object.metadata.name || params.spec.?maxReplicas.orValue(1) == 0 ||
      string(params.spec.?spare.orValue(0)) == '0'
    message: >-
      replicas is only the least size of this pool, and spare keeps units running; to empty it, set maxReplicas: 0
  - expression: params.metadata.name != object.metadata.name || object.spec.?replicas.orValue(0) <= params.spec.?maxReplicas.orValue(1000000)
    messageExpression: "'the pool stays within its maxReplicas of ' + string(params.spec.maxReplicas)"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: zaroz-scale-to-zero
spec:
  policyName: zaroz-scale-to-zero
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
  validationActions: [Warn]
---
# This only warns, because an autoscaler may have set replicas, and the Workload must then still take edits.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: zaroz-max-replicas
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
    - {apiGroups: [zaroz.dev], apiVersions: [v1], resources: [workloads], operations: [CREATE, UPDATE], scope: "*"}
  validations:
  - expression: >-
      object.spec.?replicas.orValue(1) <= object.spec.?maxReplicas.orValue(1000000) || oldObject != null &&
      object.spec.?replicas == oldObject.spec.?replicas && object.spec.?maxReplicas == oldObject.spec.?maxReplicas
    messageExpression: "'the pool stays within its maxReplicas of ' + string(object.spec.maxReplicas) + ', although replicas is higher'"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: zaroz-max-replicas
spec:
  policyName: zaroz-max-replicas
  validationActions: [Warn]
