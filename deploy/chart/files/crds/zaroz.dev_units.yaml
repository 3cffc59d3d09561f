---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: units.zaroz.dev
spec:
  group: zaroz.dev
  names:
    categories:
    - zaroz
    kind: Unit
    listKind: UnitList
    plural: units
    singular: unit
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.node
      name: Node
      type: string
    - jsonPath: .status.ready
      name: Ready
      type: boolean
    - jsonPath: .status.accepting
      name: Accepting
      type: boolean
    - jsonPath: .status.activity
      name: Activity
      type: string
    - jsonPath: .status.reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.players
      name: Players
      priority: 1
      type: integer
    - jsonPath: .status.phase
      name: Phase
      priority: 1
      type: string
    - jsonPath: .spec.origin
      name: Origin
      priority: 1
      type: string
    - jsonPath: .spec.revision
      name: Revision
      priority: 1
      type: string
    - jsonPath: .status.allocation.id
      name: Allocation
      priority: 1
      type: string
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: Unit is the cluster's record of one unit. It is named like its
          pod.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec is what users and the controller want of the unit.
            properties:
              allocation:
                description: Allocation is the offer of a match that the first release
                  began. Taking it away releases the unit.
                properties:
                  id:
                    description: ID is what the program reads in allocation.json.
                    type: string
                  name:
                    description: Name is the Allocation object's.
                    type: string
                  podUID:
                    description: PodUID is the pod that the offer is for.
                    type: string
                  since:
                    description: Since is a time at which the Allocation existed.
                    format: date-time
                    pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$
                    type: string
                  token:
                    description: Token is new for each offer, also when one allocation
                      is offered to one unit twice.
                    type: string
                  userData:
                    description: |-
                      userData is any JSON value of up to 64 KiB, which the program reads in user-data.json. The API server rounds
                      numbers in it that are beyond int64.
                    x-kubernetes-preserve-unknown-fields: true
                  userDataJSON:
                    description: userDataJSON is the same as JSON text, which arrives
                      digit for digit. Set only one of the two.
                    maxLength: 65536
                    type: string
                required:
                - id
                - name
                - podUID
                - token
                type: object
              drain:
                description: Drain is the controller's request to drain.
                properties:
                  failure:
                    description: Failure says what is wrong with a unit that is replaced
                      because it cannot work.
                    type: string
                  forIdle:
                    description: ForIdle is set once the node has obeyed a drain that
                      idleAction asked for.
                    type: boolean
                  if:
                    description: |-
                      If makes the request depend on what the controller saw, which may be stale: the node obeys only
                      while the unit's activity is still this, and its allocation is still IfAllocation.
                    properties:
                      activity:
                        description: Activity is idle, busy, or absent if neither
                          is known.
                        enum:
                        - idle
                        - busy
                        type: string
                      activitySince:
                        description: ActivitySince is when the activity last changed.
                        format: date-time
                        pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$
                        type: string
                    type: object
                  ifAllocation:
                    description: IfAllocation is the token of the accepted offer,
                      or empty for an unallocated unit.
                    type: string
                  latest:
                    description: Latest cuts drainTimeout short, on a node whose end
                      has been announced.
                    format: date-time
                    pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$
                    type: string
                  podUID:
                    description: PodUID is the pod to drain, so that a unit that starts
                      again does not inherit the request.
                    type: string
                  reason:
                    description: Reason is what the program reads in state.json.
                    enum:
                    - stop
                    - destroy
                    - replace
                    - scale_down
                    type: string
                  since:
                    description: Since is when drainTimeout began to run.
                    format: date-time
                    pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$
                    type: string
                required:
                - podUID
                - reason
                type: object
              lastRun:
                description: |-
                  LastRun is the controller's record of the last pod that ended. It is in the spec so that one write
                  sets both it and Stopped, and a start that follows cannot be overwritten.
                properties:
                  at:
                    description: At is when the controller saw the end.
                    format: date-time
                    pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$
                    type: string
                  crashes:
                    description: 'Crashes counts how many of a request unit''s pods
                      have failed in a row, under the Workload''s restart: onFailure.'
                    format: int32
                    type: integer
                  early:
                    description: Early says that it ended by itself soon after its
                      start, which slows its replacement down.
                    type: boolean
                  message:
                    description: Message gives the exit code or another cause.
                    type: string
                  moved:
                    description: Moved says that a request unit had to leave its node,
                      and starts again by itself.
                    type: boolean
                  phase:
                    description: Phase is Stopped or Failed.
                    enum:
                    - Starting
                    - Running
                    - Draining
                    - Stopped
                    - Failed
                    type: string
                  podUID:
                    description: PodUID is the pod that ended.
                    type: string
                  refused:
                    description: Refused says that the kubelet did not admit the pod,
                      or that its node had no public ports for it.
                    type: boolean
                required:
                - at
                - phase
                - podUID
                type: object
              node:
                description: |-
                  Node is where the unit's pod is bound. Only that node's agent may write the Unit. The controller
                  sets it, or for origin pod the agent.
                type: string
              origin:
                default: request
                description: 'Origin says who made the unit: a request by key, a Workload''s
                  pool, or the agent for any other pod.'
                enum:
                - pod
                - pool
                - request
                type: string
                x-kubernetes-validations:
                - message: origin cannot be changed
                  rule: self == oldSelf
              released:
                description: |-
                  Released is the token of a match whose Allocation was deleted. The node gives up a match only when it is told to,
                  here or in the Allocation, because an Allocation can also vanish with its CRD.
                type: string
              requestedAt:
                description: RequestedAt is when the unit was last asked for by key.
                  Its idle time counts from then at the earliest.
                format: date-time
                pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$
                type: string
              restartAfter:
                description: |-
                  RestartAfter is the pod that was already ending when the unit was asked for. The unit gets a new pod after that
                  one.
                type: string
              revision:
                description: Revision is that of the Workload's template which the
                  unit's pod runs, or is to run. The controller sets it.
                type: string
              stopped:
                description: Stopped drains the unit with the reason stop. Set back
                  to false, it starts again under its key.
                type: boolean
              userData:
                description: |-
                  userData is any JSON value of up to 64 KiB, which the program reads in user-data.json. The API server rounds
                  numbers in it that are beyond int64.
                x-kubernetes-preserve-unknown-fields: true
              userDataJSON:
                description: userDataJSON is the same as JSON text, which arrives
                  digit for digit. Set only one of the two.
                maxLength: 65536
                type: string
              workload:
                description: Workload names the Workload whose template the unit runs.
                  For origin pod it is the label zaroz.dev/workload.
                maxLength: 63
                type: string
            type: object
            x-kubernetes-validations:
            - fieldPath: .workload
              message: name the Workload whose template the unit runs
              rule: self.origin == 'pod' || (has(self.workload) && size(self.workload)
                > 0)
            - fieldPath: .workload
              message: workload cannot be changed
              rule: self.origin == 'pod' || !has(self.workload) || !has(oldSelf.workload)
                || self.workload == oldSelf.workload
            - fieldPath: .node
              message: 'this would remove what the controller keeps in the spec: use
                kubectl apply instead of replace'
              rule: has(self.node) || !has(oldSelf.node)
          status:
            default:
              phase: Starting
            description: Status is what the unit's agent and the controller know of
              it.
            properties:
              accepting:
                description: Accepting is false while the program has said that it
                  is full.
                type: boolean
              activity:
                description: Activity is idle, busy, or absent if neither is known.
                enum:
                - idle
                - busy
                type: string
              activitySince:
                description: ActivitySince is when the activity last changed.
                format: date-time
                pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$
                type: string
              activitySource:
                description: ActivitySource is traffic while the unit's players decide
                  its activity, and is absent while its program does.
                enum:
                - signal
                - traffic
                type: string
              allocation:
                description: Allocation is the unit's match. It goes away when the
                  node has released the unit.
                properties:
                  allocatedAt:
                    description: AllocatedAt is when the node accepted.
                    format: date-time
                    type: string
                  awaitedSince:
                    description: AwaitedSince is since when the match has waited for
                      its players. It goes away at the first player or busy.
                    format: date-time
                    pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$
                    type: string
                  busy:
                    description: Busy says that the unit has been busy since it was
                      allocated.
                    type: boolean
                  container:
                    description: Container is the runtime's id of the container that
                      runs the match.
                    type: string
                  generation:
                    description: Generation counts the unit's allocations, as in allocation.json.
                    format: int64
                    type: integer
                  id:
                    description: ID is the allocation's.
                    type: string
                  name:
                    description: Name is the Allocation object's.
                    type: string
                  reason:
                    description: Reason is released or no-show if the node ended the
                      match while its program still ran.
                    enum:
                    - released
                    - exited
                    - failed
                    - no-show
                    - drained
                    - lost
                    type: string
                  since:
                    description: Since is when that object was created.
                    format: date-time
                    pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$
                    type: string
                  state:
                    description: State is Accepted while the match runs, and then
                      Ended.
                    enum:
                    - Accepted
                    - Declined
                    - Ended
                    type: string
                  token:
                    description: Token is the offer's.
                    type: string
                  undelivered:
                    description: Undelivered is set while the node fails to write
                      the match into the unit's files, or if it ended before that.
                    type: boolean
                required:
                - id
                - state
                - token
                type: object
              allocations:
                description: Allocations counts the allocations that this unit has
                  accepted, over all of its pods.
                format: int64
                type: integer
              drainDeadline:
                description: DrainDeadline is when a draining unit gets SIGTERM at
                  the latest.
                format: date-time
                pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$
                type: string
              drainReason:
                description: DrainReason is set once the program has been given the
                  drain notice.
                enum:
                - stop
                - destroy
                - replace
                - scale_down
                type: string
              fault:
                description: Fault says why the node cannot bring the unit's files
                  or checkpoint up to date.
                type: string
              inSet:
                description: InSet says whether the unit gets new flows.
                type: boolean
              message:
                description: Message says why the unit has no pod, or how its last
                  one ended.
                type: string
              node:
                description: Node is the node whose agent reports.
                type: string
              passthrough:
                description: Passthrough says that the node leads each public port
                  to the same number in the pod.
                type: boolean
              phase:
                description: Phase is where the unit is in its life.
                enum:
                - Starting
                - Running
                - Draining
                - Stopped
                - Failed
                type: string
              players:
                description: Players counts the flows that the node takes for players.
                  It is absent where the node cannot tell.
                format: int32
                type: integer
              podUID:
                description: PodUID is the pod that the agent's fields are about.
                type: string
              portFault:
                description: PortFault says why the unit lacks public ports. Its containers
                  then do not start, or it is out of the set.
                type: string
              privateName:
                description: PrivateName is the unit's DNS name, if its pod has one.
                type: string
              publicEndpoints:
                description: PublicEndpoints are the ports of the node that lead to
                  this unit.
                items:
                  description: PublicEndpoint is a port of the node that leads to
                    one unit, in the set or not.
                  properties:
                    host:
                      description: Host is the node's public address or DNS name.
                      type: string
                    name:
                      description: Name is the container port's.
                      type: string
                    port:
                      description: Port is the number on the node.
                      format: int32
                      type: integer
                    protocol:
                      description: Protocol is TCP or UDP.
                      type: string
                  required:
                  - host
                  - name
                  - port
                  - protocol
                  type: object
                type: array
              quiet:
                description: Quiet says that SIGTERM would interrupt no match. If
                  DrainReason is set, the node judged that after the notice.
                type: boolean
              ready:
                description: Ready says that the unit can take players.
                type: boolean
              readySince:
                description: ReadySince is when the controller saw a pool unit become
                  ready. A rollout's minReadyTime counts from then.
                format: date-time
                pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$
                type: string
              reason:
                description: Reason says why the unit is not in the set.
                type: string
              shutdown:
                description: Shutdown says that the program has sent shutdown.
                type: boolean
              watchesAllocations:
                description: WatchesAllocations says that the node's agent answers
                  offers in Allocations. That of the first release does not.
                type: boolean
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: 'metadata.name is the unit''s host name: use at most 63 lower-case
            letters, digits and dashes'
          rule: self.spec.origin == 'pod' || self.metadata.name.matches('^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$')
    selectableFields:
    - jsonPath: .status.allocation.id
    - jsonPath: .spec.node
    - jsonPath: .spec.stopped
    served: true
    storage: true
    subresources:
      status: {}
