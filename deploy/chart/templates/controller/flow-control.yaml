# Without these objects, the API server queues all of a service account's requests as one flow. Within each
# priority level here, namespaces take turns. The agents' probe of /livez needs no entry, because every
# cluster exempts it.
#
# The Lease has a schema of its own, because the controller also reads it to check that the API server
# answers.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: zaroz-lease
spec:
  priorityLevelConfiguration: {name: leader-election}
  matchingPrecedence: 1100
  distinguisherMethod: {type: ByNamespace}
  rules:
  - subjects:
    - {kind: ServiceAccount, serviceAccount: {name: zaroz-controller, namespace: {{ .Release.Namespace | quote }} }}
    resourceRules:
    - {verbs: ["*"], apiGroups: [coordination.k8s.io], resources: [leases], namespaces: ["*"], clusterScope: true}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: zaroz-watches
spec:
  priorityLevelConfiguration: {name: zaroz-watches}
  matchingPrecedence: 1110
  distinguisherMethod: {type: ByNamespace}
  rules:
  - subjects:
    - {kind: ServiceAccount, serviceAccount: {name: zaroz-agent, namespace: {{ .Release.Namespace | quote }} }}
    - {kind: ServiceAccount, serviceAccount: {name: zaroz-controller, namespace: {{ .Release.Namespace | quote }} }}
    resourceRules:
    - {verbs: [list, watch], apiGroups: ["*"], resources: ["*"], namespaces: ["*"], clusterScope: true}
    - {verbs: ["*"], apiGroups: [""], resources: [events], namespaces: ["*"], clusterScope: true}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: zaroz-agents
spec:
  priorityLevelConfiguration: {name: zaroz-agents}
  matchingPrecedence: 1120
  distinguisherMethod: {type: ByNamespace}
  rules:
  - subjects:
    - {kind: ServiceAccount, serviceAccount: {name: zaroz-agent, namespace: {{ .Release.Namespace | quote }} }}
    resourceRules:
    - {verbs: ["*"], apiGroups: ["*"], resources: ["*"], namespaces: ["*"], clusterScope: true}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: zaroz-controller
spec:
  priorityLevelConfiguration: {name: zaroz-controller}
  matchingPrecedence: 1120
  distinguisherMethod: {type: ByNamespace}
  rules:
  - subjects:
    - {kind: ServiceAccount, serviceAccount: {name: zaroz-controller, namespace: {{ .Release.Namespace | quote }} }}
    resourceRules:
    - {verbs: ["*"], apiGroups: ["*"], resources: ["*"], namespaces: ["*"], clusterScope: true}
---
# This level is for lists, new watches and Events. They come all at once after an outage, and can wait.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: zaroz-watches
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: 15
    lendablePercent: 50
    limitResponse:
      type: Queue
      queuing: {queues: 64, handSize: 6, queueLengthLimit: 200}
---
# This level is for the agents' writes, which include their answers to offers.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: zaroz-agents
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: 20
    lendablePercent: 25
    limitResponse:
      type: Queue
      queuing: {queues: 64, handSize: 6, queueLengthLimit: 200}
---
# This level is for the controller's other requests.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: zaroz-controller
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: 20
    lendablePercent: 25
    limitResponse:
      type: Queue
      queuing: {queues: 64, handSize: 6, queueLengthLimit: 200}
