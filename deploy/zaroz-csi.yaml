apiVersion: v1
kind: Namespace
metadata:
  labels:
    pod-security.kubernetes.io/enforce: privileged
  name: zaroz-system
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: allocations.zaroz.dev
spec:
  group: zaroz.dev
  names:
    categories:
    - zaroz
    kind: Allocation
    listKind: AllocationList
    plural: allocations
    singular: allocation
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.workload
      name: Workload
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.unit
      name: Unit
      type: string
    - jsonPath: .status.publicEndpoints[0].host
      name: Host
      type: string
    - jsonPath: .status.publicEndpoints[0].port
      name: Port
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.id
      name: ID
      priority: 1
      type: string
    - jsonPath: .status.revision
      name: Revision
      priority: 1
      type: integer
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: Allocation takes one free unit for a match. Deleting it releases
          the unit, and it goes away when the match ends.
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
            description: Spec says which units the allocation can take, and what their
              program gets.
            properties:
              backfill:
                description: Backfill asks the node to give the running match a new
                  roster, on conditions. It answers in status.backfills.
                properties:
                  id:
                    description: ID is any text that differs from that of the earlier
                      requests. The node's answer repeats it.
                    maxLength: 64
                    minLength: 1
                    type: string
                  ifAccepting:
                    description: IfAccepting has the node refuse if the unit is full,
                      or takes no new players for another reason.
                    type: boolean
                  revision:
                    description: Revision has the node refuse unless the match's roster
                      still has this revision.
                    format: int64
                    minimum: 1
                    type: integer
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
                type: object
              candidate:
                description: |-
                  Candidate is the controller's offer to one unit. It is in the spec so that the write that creates an Allocation
                  can make the first one.
                properties:
                  node:
                    description: Node is the unit's node. Only its agent may answer.
                    type: string
                  podUID:
                    description: PodUID is the pod that the offer is for.
                    type: string
                  restored:
                    description: Restored says that the unit already runs this match,
                      whose Allocation was lost. The node accepts only if it does.
                    type: boolean
                  since:
                    description: Since is when the offer was made. A node declines
                      an offer that is left over from before an outage.
                    format: date-time
                    pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$
                    type: string
                  token:
                    description: Token is new for each offer, also when one allocation
                      is offered to one unit twice.
                    type: string
                  unit:
                    description: Unit is the unit's name.
                    type: string
                  version:
                    description: Version is set by the first release, which wrote
                      its offers into the Unit, and only at this resourceVersion.
                    type: string
                required:
                - since
                - token
                - unit
                type: object
              expires:
                description: |-
                  Expires is set by the controller on an allocation that came over HTTPS. If it is still Pending by then, its
                  request is gone, and it is deleted.
                format: date-time
                pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$
                type: string
              id:
                description: ID is unique in the namespace. The default is the Allocation's
                  name.
                maxLength: 128
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: id has at most 128 bytes
                  rule: size(bytes(self)) <= 128
                - message: id cannot be . or .., which no URL's path can hold
                  rule: self != '.' && self != '..'
                - message: id cannot be changed
                  rule: self == oldSelf
              join:
                description: |-
                  Join looks for a running match that still accepts players before it takes a free unit. If there is one, the
                  phase becomes Joined, and status.joined has its id.
                type: boolean
                x-kubernetes-validations:
                - message: join cannot be changed
                  rule: self == oldSelf
              key:
                description: Key asks for one unit by name. A request unit can be
                  allocated only in this way.
                maxLength: 253
                type: string
                x-kubernetes-validations:
                - message: key cannot be changed
                  rule: self == oldSelf
              selector:
                description: Selector is matched against the labels of Units.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-validations:
                - message: selector cannot be changed
                  rule: self == oldSelf
                - message: operator must be In, NotIn, Exists or DoesNotExist
                  rule: '!has(self.matchExpressions) || self.matchExpressions.all(e,
                    e.operator in [''In'', ''NotIn'', ''Exists'', ''DoesNotExist''])'
              selectors:
                description: Selectors takes the place of Selector. They are tried
                  in order, and an empty one matches any unit.
                items:
                  description: |-
                    A label selector is a label query over a set of resources. The result of matchLabels and
                    matchExpressions are ANDed. An empty label selector matches all objects. A null
                    label selector matches no objects.
                  properties:
                    matchExpressions:
                      description: matchExpressions is a list of label selector requirements.
                        The requirements are ANDed.
                      items:
                        description: |-
                          A label selector requirement is a selector that contains values, a key, and an operator that
                          relates the key and values.
                        properties:
                          key:
                            description: key is the label key that the selector applies
                              to.
                            type: string
                          operator:
                            description: |-
                              operator represents a key's relationship to a set of values.
                              Valid operators are In, NotIn, Exists and DoesNotExist.
                            type: string
                          values:
                            description: |-
                              values is an array of string values. If the operator is In or NotIn,
                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                              the values array must be empty. This array is replaced during a strategic
                              merge patch.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                        required:
                        - key
                        - operator
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    matchLabels:
                      additionalProperties:
                        type: string
                      description: |-
                        matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                        map is equivalent to an element of matchExpressions, whose key field is "key", the
                        operator is "In", and the values array contains only "value". The requirements are ANDed.
                      type: object
                  type: object
                  x-kubernetes-map-type: atomic
                maxItems: 16
                type: array
                x-kubernetes-validations:
                - message: selectors cannot be changed
                  rule: self == oldSelf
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
                description: Workload is a Workload's name, or the label zaroz.dev/workload
                  of other pods.
                maxLength: 63
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: workload cannot be changed
                  rule: self == oldSelf
            required:
            - workload
            type: object
            x-kubernetes-validations:
            - message: 'key, selector, selectors and join cannot be changed: delete
                the Allocation and create another'
              rule: has(self.key) == has(oldSelf.key) && has(self.selector) == has(oldSelf.selector)
                && has(self.selectors) == has(oldSelf.selectors) && has(self.join)
                == has(oldSelf.join)
            - message: set selector or selectors, not both
              rule: '!has(self.selector) || !has(self.selectors)'
          status:
            default:
              phase: Pending
            description: Status says which unit it has, and how its match ended.
            properties:
              allocatedAt:
                description: AllocatedAt is when the node accepted.
                format: date-time
                type: string
              backfills:
                description: Backfills has the node's answers to the last few values
                  of spec.backfill, with the newest last.
                items:
                  description: BackfillAnswer is the node's reply to a Backfill.
                  properties:
                    id:
                      description: ID is the request's.
                      type: string
                    result:
                      description: Result is accepted once the unit's file has the
                        roster. The refusals are full, conflict and invalid.
                      enum:
                      - accepted
                      - full
                      - conflict
                      - invalid
                      type: string
                    revision:
                      description: Revision is that of the match's roster after the
                        request.
                      format: int64
                      type: integer
                  required:
                  - id
                  - result
                  - revision
                  type: object
                maxItems: 16
                type: array
              conditions:
                description: Conditions has Allocated, for kubectl wait.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              declined:
                description: Declined is the token of the last offer that a node has
                  declined.
                type: string
              end:
                description: End says how the match ended. An Allocation that is deleted
                  without one was released by that deletion.
                properties:
                  exitCode:
                    description: ExitCode is that of the unit's program. It is absent
                      if the program still runs, or nobody saw it end.
                    format: int32
                    type: integer
                  reason:
                    description: Reason is released, exited, failed, no-show, drained
                      or lost.
                    enum:
                    - released
                    - exited
                    - failed
                    - no-show
                    - drained
                    - lost
                    type: string
                required:
                - reason
                type: object
              generation:
                description: Generation counts the unit's allocations, as in allocation.json.
                format: int64
                type: integer
              joined:
                description: Joined is the id of the running match that was joined.
                  That match's own Allocation has its roster.
                type: string
              message:
                description: |-
                  Message says what a Pending allocation waits for, why an edit of the user data was not taken, or how the match
                  ended.
                type: string
              observedUserData:
                description: ObservedUserData is a digest of the user data that the
                  node last saw in the spec.
                type: string
              phase:
                description: |-
                  Phase is Pending until a node has accepted, and then Allocated. It is Ended just before the Allocation goes, and
                  Joined if spec.join found a running match.
                enum:
                - Pending
                - Allocated
                - Joined
                - Ended
                type: string
              privateName:
                description: PrivateName is the unit's DNS name, if its pod has one.
                type: string
              publicEndpoints:
                description: PublicEndpoints are the addresses at which players reach
                  the unit.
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
              revision:
                description: Revision is 1 for the match's first roster, and grows
                  by one with each that the node has written since.
                format: int64
                type: integer
              unit:
                description: Unit is the name of the match's unit, and of its pod.
                type: string
              userDataJSON:
                description: userDataJSON is the match's roster as JSON text, if that
                  is no longer the user data in the spec.
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: 'metadata.name serves as the id, which has at most 128 bytes: shorten
            it, or set spec.id'
          rule: has(self.spec.id) || size(self.metadata.name) <= 128
        - message: 'id cannot be changed: delete the Allocation and create another'
          rule: 'has(self.spec.id) ? (has(oldSelf.spec.id) || self.spec.id == self.metadata.name)
            : (!has(oldSelf.spec.id) || oldSelf.spec.id == self.metadata.name)'
        - message: 'removing candidate would release the unit: use kubectl apply instead
            of replace, or delete the Allocation'
          rule: has(self.spec.candidate) || !has(oldSelf.spec.candidate) || !has(oldSelf.status)
            || !has(oldSelf.status.unit)
    selectableFields:
    - jsonPath: .spec.id
    - jsonPath: .spec.candidate.node
    - jsonPath: .status.unit
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: workloads.zaroz.dev
spec:
  group: zaroz.dev
  names:
    categories:
    - zaroz
    kind: Workload
    listKind: WorkloadList
    plural: workloads
    singular: workload
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.desiredReplicas
      name: Desired
      type: integer
    - jsonPath: .status.readyReplicas
      name: Ready
      type: integer
    - jsonPath: .status.freeReplicas
      name: Free
      type: integer
    - jsonPath: .status.allocatedReplicas
      name: Allocated
      type: integer
    - jsonPath: .status.updatedReplicas
      name: Up-to-date
      type: integer
    - jsonPath: .status.drainingReplicas
      name: Draining
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Status
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: Workload keeps a pool of units, and is the template of units
          that are asked for by key.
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
            description: Spec says what to run, and how many. An edit of template,
              readiness, publicPorts or portPolicy starts a rollout.
            properties:
              activity:
                description: |-
                  Activity says what makes a unit idle or busy. With signal, the default, its program says so. With traffic, the
                  unit is busy while it has players and idle otherwise, until its program says either.
                enum:
                - signal
                - traffic
                type: string
              drainTimeout:
                default: 1h
                description: 'DrainTimeout is how long a draining unit has to finish
                  before it gets SIGTERM: a duration such as 90s, or never.'
                maxLength: 32
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: a number needs its unit, as in 90s or 5m
                  rule: type(self) == string || self == 0
                - message: must be a duration such as 90s, 5m or 1h30m, or never
                  rule: type(self) == int || self == 'never' || self.matches('^(([0-9]+([.][0-9]+)?(ms|s|m|h))+|0)$')
                    && duration(self) >= duration('0s')
              idleAction:
                default: none
                description: |-
                  IdleAction is what happens to a unit that has been idle for idleTimeout: none, stop or destroy. With release, an
                  allocated unit is released, and runs on for the next match.
                enum:
                - none
                - release
                - stop
                - destroy
                type: string
              idleTimeout:
                default: 5m
                description: IdleTimeout is how long a unit must be idle before idleAction
                  applies. It may be 0.
                maxLength: 32
                type: string
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: a number needs its unit, as in 90s or 5m
                  rule: type(self) == string || self == 0
                - message: must be a duration such as 90s, 5m or 1h30m
                  rule: type(self) == int || self.matches('^(([0-9]+([.][0-9]+)?(ms|s|m|h))+|0)$')
                    && duration(self) >= duration('0s')
              maxReplicas:
                description: |-
                  MaxReplicas caps the pool, also if replicas is higher, as an autoscaler may set it. Draining units and a rollout's
                  surge come on top.
                format: int32
                maximum: 1000000
                minimum: 0
                type: integer
              noShowTimeout:
                description: |-
                  NoShowTimeout ends an allocation whose unit has had no player and has not said busy for this long. The unit is
                  released under idleAction release, stopped if it is a request unit, and otherwise replaced. The default is never.
                maxLength: 32
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be more than 0; to wait without end, write never
                  rule: 'type(self) == int ? self != 0 : self.matches(''[1-9]'') ||
                    self == ''never'''
                - message: a number needs its unit, as in 90s or 5m
                  rule: type(self) == string || self == 0
                - message: must be a duration such as 90s, 5m or 1h30m, or never
                  rule: type(self) == int || self == 'never' || self.matches('^(([0-9]+([.][0-9]+)?(ms|s|m|h))+|0)$')
                    && duration(self) >= duration('0s')
              onDemand:
                description: |-
                  OnDemand starts a unit for each caller who waits, also without spare, so that a pool can start from nothing. It
                  needs maxReplicas.
                type: boolean
              portPolicy:
                description: |-
                  PortPolicy says whether the program listens on its container ports (mapped, the default), or on the public
                  numbers themselves (passthrough), which it reads from /zaroz/ports.
                enum:
                - mapped
                - passthrough
                type: string
              publicPorts:
                description: PublicPorts names the container ports that each get a
                  port of the node.
                items:
                  maxLength: 15
                  type: string
                maxItems: 16
                type: array
                x-kubernetes-list-type: set
              quietAfter:
                description: QuietAfter is how long a UDP player counts after its
                  last packet. The default is 60s.
                maxLength: 32
                type: string
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be a duration from 1s to 24h, such as 90s or 5m
                  rule: type(self) == string && self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$')
                    && duration(self) >= duration('1s') && duration(self) <= duration('24h')
              readiness:
                default: signal
                description: 'Readiness says when a unit is ready: with signal once
                  its program says so, and with pod once its containers are.'
                enum:
                - signal
                - pod
                type: string
              replicas:
                default: 1
                description: Replicas is the size of the pool, or its least size under
                  spare or onDemand.
                format: int32
                maximum: 1000000
                minimum: 0
                type: integer
              restart:
                description: |-
                  Restart says whether a request unit that has crashed starts again by itself: never, the default, or onFailure.
                  The pause before it does is 1s, and doubles up to 5m.
                enum:
                - never
                - onFailure
                type: string
              rollout:
                description: Rollout says how units of a new template replace the
                  old ones.
                properties:
                  allocated:
                    description: |-
                      Allocated says what a rollout does with an old unit that is allocated. With drain, the default, the unit gets the
                      notice like any other. With keep, it gets none until it is released.
                    enum:
                    - drain
                    - keep
                    type: string
                  limit:
                    anyOf:
                    - type: integer
                    - type: string
                    description: |-
                      Limit is the greatest share of the units, and of the allocations, that gets the new template. The pool grows
                      with the old one. 10% is a canary, and 0% a pause. The default is 100%.
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a whole percentage from 0% to 100%, such as
                        10%
                      rule: 'type(self) == int ? self == 0 : self.matches(''^(100|[1-9]?[0-9])%$'')'
                  maxSurge:
                    anyOf:
                    - type: integer
                    - type: string
                    description: |-
                      MaxSurge is how many extra units may run: a number, or a percentage of the pool's size, rounded up. With 0, an
                      old unit ends before its successor starts. The default is 25%.
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a number from 0 to 1000000 without quotes,
                        or a whole percentage up to 100%
                      rule: 'type(self) == int ? self >= 0 && self <= 1000000 : self.matches(''^(100|[1-9]?[0-9])%$'')'
                  maxUnavailable:
                    anyOf:
                    - type: integer
                    - type: string
                    description: |-
                      MaxUnavailable is how many free old units may make room while a new one fits no node or quota, or under
                      maxSurge 0. It is a number, or a percentage of the pool's size, rounded down to no less than 1. The default is 1.
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a number from 0 to 1000000 without quotes,
                        or a whole percentage up to 100%
                      rule: 'type(self) == int ? self >= 0 && self <= 1000000 : self.matches(''^(100|[1-9]?[0-9])%$'')'
                  minReadyTime:
                    description: MinReadyTime is how long a new unit must have been
                      ready before it replaces an old one. The default is 10s.
                    maxLength: 32
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: 'must be a duration; to pause a rollout, set limit:
                        0%'
                      rule: type(self) == int || self != 'never'
                    - message: a number needs its unit, as in 90s or 5m
                      rule: type(self) == string || self == 0
                    - message: must be a duration such as 90s, 5m or 1h30m, or never
                      rule: type(self) == int || self == 'never' || self.matches('^(([0-9]+([.][0-9]+)?(ms|s|m|h))+|0)$')
                        && duration(self) >= duration('0s')
                type: object
                x-kubernetes-validations:
                - message: 'maxSurge and maxUnavailable cannot both be 0, or no unit
                    could be replaced; to pause a rollout, set limit: 0%'
                  rule: '!has(self.maxSurge) || !has(self.maxUnavailable) || !string(self.maxSurge).startsWith(''0'')
                    || !string(self.maxUnavailable).startsWith(''0'')'
              scheduling:
                description: |-
                  Scheduling, if packed, puts new pods and matches on the fullest nodes and scales down from the emptiest, so that
                  an autoscaler can remove nodes. With spread it is the opposite. Unset, the scheduler places pods as it likes.
                enum:
                - packed
                - spread
                type: string
              spare:
                anyOf:
                - type: integer
                - type: string
                description: |-
                  Spare grows the pool to keep this many units free, beyond one for each caller who waits. A percentage, such as
                  20%, is of the units in use. It is rounded up, and comes to at least 1.
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be a number from 0 to 1000000 without quotes, or a
                    whole percentage from 1% on, such as 20%
                  rule: 'type(self) == int ? self >= 0 && self <= 1000000 : self.matches(''^[1-9][0-9]{0,3}%$'')'
              startTimeout:
                default: 30m
                description: StartTimeout is how long a pool unit has to become ready,
                  from the start of its container, or never.
                maxLength: 32
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be more than 0; to wait without end, write never
                  rule: 'type(self) == int ? self != 0 : self.matches(''[1-9]'') ||
                    self == ''never'''
                - message: a number needs its unit, as in 90s or 5m
                  rule: type(self) == string || self == 0
                - message: must be a duration such as 90s, 5m or 1h30m, or never
                  rule: type(self) == int || self == 'never' || self.matches('^(([0-9]+([.][0-9]+)?(ms|s|m|h))+|0)$')
                    && duration(self) >= duration('0s')
              template:
                description: |-
                  Template is the units' pod, as in a Deployment; kubectl explain pod describes its fields. The controller adds
                  the volume /zaroz, the readiness gate and the DNS name.
                properties:
                  metadata:
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                      creationTimestamp:
                        format: date-time
                        type: string
                      finalizers:
                        items:
                          type: string
                        type: array
                      labels:
                        additionalProperties:
                          type: string
                        type: object
                      name:
                        type: string
                      namespace:
                        type: string
                    type: object
                  spec:
                    properties:
                      activeDeadlineSeconds:
                        format: int64
                        type: integer
                      affinity:
                        properties:
                          nodeAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    preference:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchFields:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - preference
                                  - weight
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                              requiredDuringSchedulingIgnoredDuringExecution:
                                properties:
                                  nodeSelectorTerms:
                                    items:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchFields:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - nodeSelectorTerms
                                type: object
                                x-kubernetes-map-type: atomic
                            type: object
                          podAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    podAffinityTerm:
                                      properties:
                                        labelSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
                                                    items:
                                                      type: string
                                                    type: array
                                                    x-kubernetes-list-type: atomic
                                                required:
                                                - key
                                                - operator
                                                type: object
                                              type: array
                                              x-kubernetes-list-type: atomic
                                            matchLabels:
                                              additionalProperties:
                                                type: string
                                              type: object
                                          type: object
                                          x-kubernetes-map-type: atomic
                                        matchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        mismatchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        namespaceSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
                                                    items:
                                                      type: string
                                                    type: array
                                                    x-kubernetes-list-type: atomic
                                                required:
                                                - key
                                                - operator
                                                type: object
                                              type: array
                                              x-kubernetes-list-type: atomic
                                            matchLabels:
                                              additionalProperties:
                                                type: string
                                              type: object
                                          type: object
                                          x-kubernetes-map-type: atomic
                                        namespaces:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        topologyKey:
                                          type: string
                                      required:
                                      - topologyKey
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - podAffinityTerm
                                  - weight
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                              requiredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                            type: object
                          podAntiAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    podAffinityTerm:
                                      properties:
                                        labelSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
                                                    items:
                                                      type: string
                                                    type: array
                                                    x-kubernetes-list-type: atomic
                                                required:
                                                - key
                                                - operator
                                                type: object
                                              type: array
                                              x-kubernetes-list-type: atomic
                                            matchLabels:
                                              additionalProperties:
                                                type: string
                                              type: object
                                          type: object
                                          x-kubernetes-map-type: atomic
                                        matchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        mismatchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        namespaceSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
                                                    items:
                                                      type: string
                                                    type: array
                                                    x-kubernetes-list-type: atomic
                                                required:
                                                - key
                                                - operator
                                                type: object
                                              type: array
                                              x-kubernetes-list-type: atomic
                                            matchLabels:
                                              additionalProperties:
                                                type: string
                                              type: object
                                          type: object
                                          x-kubernetes-map-type: atomic
                                        namespaces:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        topologyKey:
                                          type: string
                                      required:
                                      - topologyKey
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - podAffinityTerm
                                  - weight
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                              requiredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                            type: object
                        type: object
                      automountServiceAccountToken:
                        type: boolean
                      containers:
                        items:
                          properties:
                            args:
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            command:
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            env:
                              items:
                                properties:
                                  name:
                                    type: string
                                  value:
                                    type: string
                                  valueFrom:
                                    properties:
                                      configMapKeyRef:
                                        properties:
                                          key:
                                            type: string
                                          name:
                                            default: ""
                                            type: string
                                          optional:
                                            type: boolean
                                        required:
                                        - key
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      fieldRef:
                                        properties:
                                          apiVersion:
                                            type: string
                                          fieldPath:
                                            type: string
                                        required:
                                        - fieldPath
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      fileKeyRef:
                                        properties:
                                          key:
                                            type: string
                                          optional:
                                            default: false
                                            type: boolean
                                          path:
                                            type: string
                                          volumeName:
                                            type: string
                                        required:
                                        - key
                                        - path
                                        - volumeName
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      resourceFieldRef:
                                        properties:
                                          containerName:
                                            type: string
                                          divisor:
                                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                            x-kubernetes-preserve-unknown-fields: true
                                          resource:
                                            type: string
                                        required:
                                        - resource
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      secretKeyRef:
                                        properties:
                                          key:
                                            type: string
                                          name:
                                            default: ""
                                            type: string
                                          optional:
                                            type: boolean
                                        required:
                                        - key
                                        type: object
                                        x-kubernetes-map-type: atomic
                                    type: object
                                required:
                                - name
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            envFrom:
                              items:
                                properties:
                                  configMapRef:
                                    properties:
                                      name:
                                        default: ""
                                        type: string
                                      optional:
                                        type: boolean
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  prefix:
                                    type: string
                                  secretRef:
                                    properties:
                                      name:
                                        default: ""
                                        type: string
                                      optional:
                                        type: boolean
                                    type: object
                                    x-kubernetes-map-type: atomic
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            image:
                              type: string
                            imagePullPolicy:
                              type: string
                            lifecycle:
                              properties:
                                postStart:
                                  properties:
                                    exec:
                                      properties:
                                        command:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                      type: object
                                    httpGet:
                                      properties:
                                        host:
                                          type: string
                                        httpHeaders:
                                          items:
                                            properties:
                                              name:
                                                type: string
                                              value:
                                                type: string
                                            required:
                                            - name
                                            - value
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        path:
                                          type: string
                                        port:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          x-kubernetes-int-or-string: true
                                        protocol:
                                          type: string
                                        scheme:
                                          type: string
                                      required:
                                      - port
                                      type: object
                                    sleep:
                                      properties:
                                        seconds:
                                          format: int64
                                          type: integer
                                      required:
                                      - seconds
                                      type: object
                                    tcpSocket:
                                      properties:
                                        host:
                                          type: string
                                        port:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          x-kubernetes-int-or-string: true
                                      required:
                                      - port
                                      type: object
                                  type: object
                                preStop:
                                  properties:
                                    exec:
                                      properties:
                                        command:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                      type: object
                                    httpGet:
                                      properties:
                                        host:
                                          type: string
                                        httpHeaders:
                                          items:
                                            properties:
                                              name:
                                                type: string
                                              value:
                                                type: string
                                            required:
                                            - name
                                            - value
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        path:
                                          type: string
                                        port:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          x-kubernetes-int-or-string: true
                                        protocol:
                                          type: string
                                        scheme:
                                          type: string
                                      required:
                                      - port
                                      type: object
                                    sleep:
                                      properties:
                                        seconds:
                                          format: int64
                                          type: integer
                                      required:
                                      - seconds
                                      type: object
                                    tcpSocket:
                                      properties:
                                        host:
                                          type: string
                                        port:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          x-kubernetes-int-or-string: true
                                      required:
                                      - port
                                      type: object
                                  type: object
                                stopSignal:
                                  type: string
                              type: object
                            livenessProbe:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                failureThreshold:
                                  format: int32
                                  type: integer
                                grpc:
                                  properties:
                                    mode:
                                      type: string
                                    port:
                                      format: int32
                                      type: integer
                                    service:
                                      default: ""
                                      type: string
                                  required:
                                  - port
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      type: string
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    path:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      type: string
                                    scheme:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                initialDelaySeconds:
                                  format: int32
                                  type: integer
                                periodSeconds:
                                  format: int32
                                  type: integer
                                successThreshold:
                                  format: int32
                                  type: integer
                                tcpSocket:
                                  properties:
                                    host:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                                terminationGracePeriodSeconds:
                                  format: int64
                                  type: integer
                                timeoutSeconds:
                                  format: int32
                                  type: integer
                              type: object
                            name:
                              type: string
                            ports:
                              items:
                                properties:
                                  containerPort:
                                    format: int32
                                    type: integer
                                  hostIP:
                                    type: string
                                  hostPort:
                                    format: int32
                                    type: integer
                                  name:
                                    type: string
                                  protocol:
                                    default: TCP
                                    type: string
                                required:
                                - containerPort
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            readinessProbe:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                failureThreshold:
                                  format: int32
                                  type: integer
                                grpc:
                                  properties:
                                    mode:
                                      type: string
                                    port:
                                      format: int32
                                      type: integer
                                    service:
                                      default: ""
                                      type: string
                                  required:
                                  - port
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      type: string
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    path:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      type: string
                                    scheme:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                initialDelaySeconds:
                                  format: int32
                                  type: integer
                                periodSeconds:
                                  format: int32
                                  type: integer
                                successThreshold:
                                  format: int32
                                  type: integer
                                tcpSocket:
                                  properties:
                                    host:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                                terminationGracePeriodSeconds:
                                  format: int64
                                  type: integer
                                timeoutSeconds:
                                  format: int32
                                  type: integer
                              type: object
                            resizePolicy:
                              items:
                                properties:
                                  resourceName:
                                    type: string
                                  restartPolicy:
                                    type: string
                                required:
                                - resourceName
                                - restartPolicy
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            resources:
                              properties:
                                claims:
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      request:
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  type: array
                                  x-kubernetes-list-map-keys:
                                  - name
                                  x-kubernetes-list-type: map
                                limits:
                                  additionalProperties:
                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                    x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                requests:
                                  additionalProperties:
                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                    x-kubernetes-preserve-unknown-fields: true
                                  type: object
                              type: object
                            restartPolicy:
                              type: string
                            restartPolicyRules:
                              items:
                                properties:
                                  action:
                                    type: string
                                  exitCodes:
                                    properties:
                                      operator:
                                        type: string
                                      values:
                                        items:
                                          format: int32
                                          type: integer
                                        type: array
                                        x-kubernetes-list-type: set
                                    required:
                                    - operator
                                    type: object
                                required:
                                - action
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            securityContext:
                              properties:
                                allowPrivilegeEscalation:
                                  type: boolean
                                appArmorProfile:
                                  properties:
                                    localhostProfile:
                                      type: string
                                    type:
                                      type: string
                                  required:
                                  - type
                                  type: object
                                capabilities:
                                  properties:
                                    add:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    drop:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                privileged:
                                  type: boolean
                                procMount:
                                  type: string
                                readOnlyRootFilesystem:
                                  type: boolean
                                runAsGroup:
                                  format: int64
                                  type: integer
                                runAsNonRoot:
                                  type: boolean
                                runAsUser:
                                  format: int64
                                  type: integer
                                seLinuxOptions:
                                  properties:
                                    level:
                                      type: string
                                    role:
                                      type: string
                                    type:
                                      type: string
                                    user:
                                      type: string
                                  type: object
                                seccompProfile:
                                  properties:
                                    localhostProfile:
                                      type: string
                                    type:
                                      type: string
                                  required:
                                  - type
                                  type: object
                                windowsOptions:
                                  properties:
                                    gmsaCredentialSpec:
                                      type: string
                                    gmsaCredentialSpecName:
                                      type: string
                                    hostProcess:
                                      type: boolean
                                    runAsUserName:
                                      type: string
                                  type: object
                              type: object
                            startupProbe:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                failureThreshold:
                                  format: int32
                                  type: integer
                                grpc:
                                  properties:
                                    mode:
                                      type: string
                                    port:
                                      format: int32
                                      type: integer
                                    service:
                                      default: ""
                                      type: string
                                  required:
                                  - port
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      type: string
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    path:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      type: string
                                    scheme:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                initialDelaySeconds:
                                  format: int32
                                  type: integer
                                periodSeconds:
                                  format: int32
                                  type: integer
                                successThreshold:
                                  format: int32
                                  type: integer
                                tcpSocket:
                                  properties:
                                    host:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                                terminationGracePeriodSeconds:
                                  format: int64
                                  type: integer
                                timeoutSeconds:
                                  format: int32
                                  type: integer
                              type: object
                            stdin:
                              type: boolean
                            stdinOnce:
                              type: boolean
                            terminationMessagePath:
                              type: string
                            terminationMessagePolicy:
                              type: string
                            tty:
                              type: boolean
                            volumeDevices:
                              items:
                                properties:
                                  devicePath:
                                    type: string
                                  name:
                                    type: string
                                required:
                                - devicePath
                                - name
                                type: object
                              type: array
                              x-kubernetes-list-map-keys:
                              - devicePath
                              x-kubernetes-list-type: map
                            volumeMounts:
                              items:
                                properties:
                                  bindMountOptions:
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: set
                                  mountPath:
                                    type: string
                                  mountPropagation:
                                    type: string
                                  name:
                                    type: string
                                  readOnly:
                                    type: boolean
                                  recursiveReadOnly:
                                    type: string
                                  subPath:
                                    type: string
                                  subPathExpr:
                                    type: string
                                required:
                                - mountPath
                                - name
                                type: object
                              type: array
                              x-kubernetes-list-map-keys:
                              - mountPath
                              x-kubernetes-list-type: map
                            workingDir:
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      dnsConfig:
                        properties:
                          nameservers:
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          options:
                            items:
                              properties:
                                name:
                                  type: string
                                value:
                                  type: string
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          searches:
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                      dnsPolicy:
                        type: string
                      enableServiceLinks:
                        type: boolean
                      ephemeralContainers:
                        items:
                          properties:
                            args:
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            command:
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            env:
                              items:
                                properties:
                                  name:
                                    type: string
                                  value:
                                    type: string
                                  valueFrom:
                                    properties:
                                      configMapKeyRef:
                                        properties:
                                          key:
                                            type: string
                                          name:
                                            default: ""
                                            type: string
                                          optional:
                                            type: boolean
                                        required:
                                        - key
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      fieldRef:
                                        properties:
                                          apiVersion:
                                            type: string
                                          fieldPath:
                                            type: string
                                        required:
                                        - fieldPath
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      fileKeyRef:
                                        properties:
                                          key:
                                            type: string
                                          optional:
                                            default: false
                                            type: boolean
                                          path:
                                            type: string
                                          volumeName:
                                            type: string
                                        required:
                                        - key
                                        - path
                                        - volumeName
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      resourceFieldRef:
                                        properties:
                                          containerName:
                                            type: string
                                          divisor:
                                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                            x-kubernetes-preserve-unknown-fields: true
                                          resource:
                                            type: string
                                        required:
                                        - resource
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      secretKeyRef:
                                        properties:
                                          key:
                                            type: string
                                          name:
                                            default: ""
                                            type: string
                                          optional:
                                            type: boolean
                                        required:
                                        - key
                                        type: object
                                        x-kubernetes-map-type: atomic
                                    type: object
                                required:
                                - name
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            envFrom:
                              items:
                                properties:
                                  configMapRef:
                                    properties:
                                      name:
                                        default: ""
                                        type: string
                                      optional:
                                        type: boolean
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  prefix:
                                    type: string
                                  secretRef:
                                    properties:
                                      name:
                                        default: ""
                                        type: string
                                      optional:
                                        type: boolean
                                    type: object
                                    x-kubernetes-map-type: atomic
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            image:
                              type: string
                            imagePullPolicy:
                              type: string
                            lifecycle:
                              properties:
                                postStart:
                                  properties:
                                    exec:
                                      properties:
                                        command:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                      type: object
                                    httpGet:
                                      properties:
                                        host:
                                          type: string
                                        httpHeaders:
                                          items:
                                            properties:
                                              name:
                                                type: string
                                              value:
                                                type: string
                                            required:
                                            - name
                                            - value
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        path:
                                          type: string
                                        port:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          x-kubernetes-int-or-string: true
                                        protocol:
                                          type: string
                                        scheme:
                                          type: string
                                      required:
                                      - port
                                      type: object
                                    sleep:
                                      properties:
                                        seconds:
                                          format: int64
                                          type: integer
                                      required:
                                      - seconds
                                      type: object
                                    tcpSocket:
                                      properties:
                                        host:
                                          type: string
                                        port:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          x-kubernetes-int-or-string: true
                                      required:
                                      - port
                                      type: object
                                  type: object
                                preStop:
                                  properties:
                                    exec:
                                      properties:
                                        command:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                      type: object
                                    httpGet:
                                      properties:
                                        host:
                                          type: string
                                        httpHeaders:
                                          items:
                                            properties:
                                              name:
                                                type: string
                                              value:
                                                type: string
                                            required:
                                            - name
                                            - value
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        path:
                                          type: string
                                        port:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          x-kubernetes-int-or-string: true
                                        protocol:
                                          type: string
                                        scheme:
                                          type: string
                                      required:
                                      - port
                                      type: object
                                    sleep:
                                      properties:
                                        seconds:
                                          format: int64
                                          type: integer
                                      required:
                                      - seconds
                                      type: object
                                    tcpSocket:
                                      properties:
                                        host:
                                          type: string
                                        port:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          x-kubernetes-int-or-string: true
                                      required:
                                      - port
                                      type: object
                                  type: object
                                stopSignal:
                                  type: string
                              type: object
                            livenessProbe:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                failureThreshold:
                                  format: int32
                                  type: integer
                                grpc:
                                  properties:
                                    mode:
                                      type: string
                                    port:
                                      format: int32
                                      type: integer
                                    service:
                                      default: ""
                                      type: string
                                  required:
                                  - port
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      type: string
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    path:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      type: string
                                    scheme:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                initialDelaySeconds:
                                  format: int32
                                  type: integer
                                periodSeconds:
                                  format: int32
                                  type: integer
                                successThreshold:
                                  format: int32
                                  type: integer
                                tcpSocket:
                                  properties:
                                    host:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                                terminationGracePeriodSeconds:
                                  format: int64
                                  type: integer
                                timeoutSeconds:
                                  format: int32
                                  type: integer
                              type: object
                            name:
                              type: string
                            ports:
                              items:
                                properties:
                                  containerPort:
                                    format: int32
                                    type: integer
                                  hostIP:
                                    type: string
                                  hostPort:
                                    format: int32
                                    type: integer
                                  name:
                                    type: string
                                  protocol:
                                    default: TCP
                                    type: string
                                required:
                                - containerPort
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            readinessProbe:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                failureThreshold:
                                  format: int32
                                  type: integer
                                grpc:
                                  properties:
                                    mode:
                                      type: string
                                    port:
                                      format: int32
                                      type: integer
                                    service:
                                      default: ""
                                      type: string
                                  required:
                                  - port
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      type: string
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    path:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      type: string
                                    scheme:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                initialDelaySeconds:
                                  format: int32
                                  type: integer
                                periodSeconds:
                                  format: int32
                                  type: integer
                                successThreshold:
                                  format: int32
                                  type: integer
                                tcpSocket:
                                  properties:
                                    host:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                                terminationGracePeriodSeconds:
                                  format: int64
                                  type: integer
                                timeoutSeconds:
                                  format: int32
                                  type: integer
                              type: object
                            resizePolicy:
                              items:
                                properties:
                                  resourceName:
                                    type: string
                                  restartPolicy:
                                    type: string
                                required:
                                - resourceName
                                - restartPolicy
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            resources:
                              properties:
                                claims:
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      request:
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  type: array
                                  x-kubernetes-list-map-keys:
                                  - name
                                  x-kubernetes-list-type: map
                                limits:
                                  additionalProperties:
                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                    x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                requests:
                                  additionalProperties:
                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                    x-kubernetes-preserve-unknown-fields: true
                                  type: object
                              type: object
                            restartPolicy:
                              type: string
                            restartPolicyRules:
                              items:
                                properties:
                                  action:
                                    type: string
                                  exitCodes:
                                    properties:
                                      operator:
                                        type: string
                                      values:
                                        items:
                                          format: int32
                                          type: integer
                                        type: array
                                        x-kubernetes-list-type: set
                                    required:
                                    - operator
                                    type: object
                                required:
                                - action
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            securityContext:
                              properties:
                                allowPrivilegeEscalation:
                                  type: boolean
                                appArmorProfile:
                                  properties:
                                    localhostProfile:
                                      type: string
                                    type:
                                      type: string
                                  required:
                                  - type
                                  type: object
                                capabilities:
                                  properties:
                                    add:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    drop:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                privileged:
                                  type: boolean
                                procMount:
                                  type: string
                                readOnlyRootFilesystem:
                                  type: boolean
                                runAsGroup:
                                  format: int64
                                  type: integer
                                runAsNonRoot:
                                  type: boolean
                                runAsUser:
                                  format: int64
                                  type: integer
                                seLinuxOptions:
                                  properties:
                                    level:
                                      type: string
                                    role:
                                      type: string
                                    type:
                                      type: string
                                    user:
                                      type: string
                                  type: object
                                seccompProfile:
                                  properties:
                                    localhostProfile:
                                      type: string
                                    type:
                                      type: string
                                  required:
                                  - type
                                  type: object
                                windowsOptions:
                                  properties:
                                    gmsaCredentialSpec:
                                      type: string
                                    gmsaCredentialSpecName:
                                      type: string
                                    hostProcess:
                                      type: boolean
                                    runAsUserName:
                                      type: string
                                  type: object
                              type: object
                            startupProbe:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                failureThreshold:
                                  format: int32
                                  type: integer
                                grpc:
                                  properties:
                                    mode:
                                      type: string
                                    port:
                                      format: int32
                                      type: integer
                                    service:
                                      default: ""
                                      type: string
                                  required:
                                  - port
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      type: string
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    path:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      type: string
                                    scheme:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                initialDelaySeconds:
                                  format: int32
                                  type: integer
                                periodSeconds:
                                  format: int32
                                  type: integer
                                successThreshold:
                                  format: int32
                                  type: integer
                                tcpSocket:
                                  properties:
                                    host:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                                terminationGracePeriodSeconds:
                                  format: int64
                                  type: integer
                                timeoutSeconds:
                                  format: int32
                                  type: integer
                              type: object
                            stdin:
                              type: boolean
                            stdinOnce:
                              type: boolean
                            targetContainerName:
                              type: string
                            terminationMessagePath:
                              type: string
                            terminationMessagePolicy:
                              type: string
                            tty:
                              type: boolean
                            volumeDevices:
                              items:
                                properties:
                                  devicePath:
                                    type: string
                                  name:
                                    type: string
                                required:
                                - devicePath
                                - name
                                type: object
                              type: array
                              x-kubernetes-list-map-keys:
                              - devicePath
                              x-kubernetes-list-type: map
                            volumeMounts:
                              items:
                                properties:
                                  bindMountOptions:
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: set
                                  mountPath:
                                    type: string
                                  mountPropagation:
                                    type: string
                                  name:
                                    type: string
                                  readOnly:
                                    type: boolean
                                  recursiveReadOnly:
                                    type: string
                                  subPath:
                                    type: string
                                  subPathExpr:
                                    type: string
                                required:
                                - mountPath
                                - name
                                type: object
                              type: array
                              x-kubernetes-list-map-keys:
                              - mountPath
                              x-kubernetes-list-type: map
                            workingDir:
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      evictionResponders:
                        items:
                          properties:
                            name:
                              minLength: 1
                              type: string
                            priority:
                              format: int32
                              maximum: 100000
                              minimum: 0
                              type: integer
                          required:
                          - name
                          - priority
                          type: object
                          x-kubernetes-map-type: atomic
                        maxItems: 10
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      hostAliases:
                        items:
                          properties:
                            hostnames:
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            ip:
                              type: string
                          required:
                          - ip
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      hostIPC:
                        type: boolean
                      hostNetwork:
                        type: boolean
                      hostPID:
                        type: boolean
                      hostUsers:
                        type: boolean
                      hostname:
                        type: string
                      hostnameOverride:
                        type: string
                      imagePullSecrets:
                        items:
                          properties:
                            name:
                              default: ""
                              type: string
                          type: object
                          x-kubernetes-map-type: atomic
                        type: array
                        x-kubernetes-list-type: atomic
                      initContainers:
                        items:
                          properties:
                            args:
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            command:
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            env:
                              items:
                                properties:
                                  name:
                                    type: string
                                  value:
                                    type: string
                                  valueFrom:
                                    properties:
                                      configMapKeyRef:
                                        properties:
                                          key:
                                            type: string
                                          name:
                                            default: ""
                                            type: string
                                          optional:
                                            type: boolean
                                        required:
                                        - key
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      fieldRef:
                                        properties:
                                          apiVersion:
                                            type: string
                                          fieldPath:
                                            type: string
                                        required:
                                        - fieldPath
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      fileKeyRef:
                                        properties:
                                          key:
                                            type: string
                                          optional:
                                            default: false
                                            type: boolean
                                          path:
                                            type: string
                                          volumeName:
                                            type: string
                                        required:
                                        - key
                                        - path
                                        - volumeName
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      resourceFieldRef:
                                        properties:
                                          containerName:
                                            type: string
                                          divisor:
                                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                            x-kubernetes-preserve-unknown-fields: true
                                          resource:
                                            type: string
                                        required:
                                        - resource
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      secretKeyRef:
                                        properties:
                                          key:
                                            type: string
                                          name:
                                            default: ""
                                            type: string
                                          optional:
                                            type: boolean
                                        required:
                                        - key
                                        type: object
                                        x-kubernetes-map-type: atomic
                                    type: object
                                required:
                                - name
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            envFrom:
                              items:
                                properties:
                                  configMapRef:
                                    properties:
                                      name:
                                        default: ""
                                        type: string
                                      optional:
                                        type: boolean
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  prefix:
                                    type: string
                                  secretRef:
                                    properties:
                                      name:
                                        default: ""
                                        type: string
                                      optional:
                                        type: boolean
                                    type: object
                                    x-kubernetes-map-type: atomic
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            image:
                              type: string
                            imagePullPolicy:
                              type: string
                            lifecycle:
                              properties:
                                postStart:
                                  properties:
                                    exec:
                                      properties:
                                        command:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                      type: object
                                    httpGet:
                                      properties:
                                        host:
                                          type: string
                                        httpHeaders:
                                          items:
                                            properties:
                                              name:
                                                type: string
                                              value:
                                                type: string
                                            required:
                                            - name
                                            - value
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        path:
                                          type: string
                                        port:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          x-kubernetes-int-or-string: true
                                        protocol:
                                          type: string
                                        scheme:
                                          type: string
                                      required:
                                      - port
                                      type: object
                                    sleep:
                                      properties:
                                        seconds:
                                          format: int64
                                          type: integer
                                      required:
                                      - seconds
                                      type: object
                                    tcpSocket:
                                      properties:
                                        host:
                                          type: string
                                        port:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          x-kubernetes-int-or-string: true
                                      required:
                                      - port
                                      type: object
                                  type: object
                                preStop:
                                  properties:
                                    exec:
                                      properties:
                                        command:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                      type: object
                                    httpGet:
                                      properties:
                                        host:
                                          type: string
                                        httpHeaders:
                                          items:
                                            properties:
                                              name:
                                                type: string
                                              value:
                                                type: string
                                            required:
                                            - name
                                            - value
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        path:
                                          type: string
                                        port:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          x-kubernetes-int-or-string: true
                                        protocol:
                                          type: string
                                        scheme:
                                          type: string
                                      required:
                                      - port
                                      type: object
                                    sleep:
                                      properties:
                                        seconds:
                                          format: int64
                                          type: integer
                                      required:
                                      - seconds
                                      type: object
                                    tcpSocket:
                                      properties:
                                        host:
                                          type: string
                                        port:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          x-kubernetes-int-or-string: true
                                      required:
                                      - port
                                      type: object
                                  type: object
                                stopSignal:
                                  type: string
                              type: object
                            livenessProbe:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                failureThreshold:
                                  format: int32
                                  type: integer
                                grpc:
                                  properties:
                                    mode:
                                      type: string
                                    port:
                                      format: int32
                                      type: integer
                                    service:
                                      default: ""
                                      type: string
                                  required:
                                  - port
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      type: string
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    path:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      type: string
                                    scheme:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                initialDelaySeconds:
                                  format: int32
                                  type: integer
                                periodSeconds:
                                  format: int32
                                  type: integer
                                successThreshold:
                                  format: int32
                                  type: integer
                                tcpSocket:
                                  properties:
                                    host:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                                terminationGracePeriodSeconds:
                                  format: int64
                                  type: integer
                                timeoutSeconds:
                                  format: int32
                                  type: integer
                              type: object
                            name:
                              type: string
                            ports:
                              items:
                                properties:
                                  containerPort:
                                    format: int32
                                    type: integer
                                  hostIP:
                                    type: string
                                  hostPort:
                                    format: int32
                                    type: integer
                                  name:
                                    type: string
                                  protocol:
                                    default: TCP
                                    type: string
                                required:
                                - containerPort
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            readinessProbe:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                failureThreshold:
                                  format: int32
                                  type: integer
                                grpc:
                                  properties:
                                    mode:
                                      type: string
                                    port:
                                      format: int32
                                      type: integer
                                    service:
                                      default: ""
                                      type: string
                                  required:
                                  - port
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      type: string
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    path:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      type: string
                                    scheme:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                initialDelaySeconds:
                                  format: int32
                                  type: integer
                                periodSeconds:
                                  format: int32
                                  type: integer
                                successThreshold:
                                  format: int32
                                  type: integer
                                tcpSocket:
                                  properties:
                                    host:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                                terminationGracePeriodSeconds:
                                  format: int64
                                  type: integer
                                timeoutSeconds:
                                  format: int32
                                  type: integer
                              type: object
                            resizePolicy:
                              items:
                                properties:
                                  resourceName:
                                    type: string
                                  restartPolicy:
                                    type: string
                                required:
                                - resourceName
                                - restartPolicy
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            resources:
                              properties:
                                claims:
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      request:
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  type: array
                                  x-kubernetes-list-map-keys:
                                  - name
                                  x-kubernetes-list-type: map
                                limits:
                                  additionalProperties:
                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                    x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                requests:
                                  additionalProperties:
                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                    x-kubernetes-preserve-unknown-fields: true
                                  type: object
                              type: object
                            restartPolicy:
                              type: string
                            restartPolicyRules:
                              items:
                                properties:
                                  action:
                                    type: string
                                  exitCodes:
                                    properties:
                                      operator:
                                        type: string
                                      values:
                                        items:
                                          format: int32
                                          type: integer
                                        type: array
                                        x-kubernetes-list-type: set
                                    required:
                                    - operator
                                    type: object
                                required:
                                - action
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            securityContext:
                              properties:
                                allowPrivilegeEscalation:
                                  type: boolean
                                appArmorProfile:
                                  properties:
                                    localhostProfile:
                                      type: string
                                    type:
                                      type: string
                                  required:
                                  - type
                                  type: object
                                capabilities:
                                  properties:
                                    add:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    drop:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                privileged:
                                  type: boolean
                                procMount:
                                  type: string
                                readOnlyRootFilesystem:
                                  type: boolean
                                runAsGroup:
                                  format: int64
                                  type: integer
                                runAsNonRoot:
                                  type: boolean
                                runAsUser:
                                  format: int64
                                  type: integer
                                seLinuxOptions:
                                  properties:
                                    level:
                                      type: string
                                    role:
                                      type: string
                                    type:
                                      type: string
                                    user:
                                      type: string
                                  type: object
                                seccompProfile:
                                  properties:
                                    localhostProfile:
                                      type: string
                                    type:
                                      type: string
                                  required:
                                  - type
                                  type: object
                                windowsOptions:
                                  properties:
                                    gmsaCredentialSpec:
                                      type: string
                                    gmsaCredentialSpecName:
                                      type: string
                                    hostProcess:
                                      type: boolean
                                    runAsUserName:
                                      type: string
                                  type: object
                              type: object
                            startupProbe:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                failureThreshold:
                                  format: int32
                                  type: integer
                                grpc:
                                  properties:
                                    mode:
                                      type: string
                                    port:
                                      format: int32
                                      type: integer
                                    service:
                                      default: ""
                                      type: string
                                  required:
                                  - port
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      type: string
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    path:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      type: string
                                    scheme:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                initialDelaySeconds:
                                  format: int32
                                  type: integer
                                periodSeconds:
                                  format: int32
                                  type: integer
                                successThreshold:
                                  format: int32
                                  type: integer
                                tcpSocket:
                                  properties:
                                    host:
                                      type: string
                                    port:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                                terminationGracePeriodSeconds:
                                  format: int64
                                  type: integer
                                timeoutSeconds:
                                  format: int32
                                  type: integer
                              type: object
                            stdin:
                              type: boolean
                            stdinOnce:
                              type: boolean
                            terminationMessagePath:
                              type: string
                            terminationMessagePolicy:
                              type: string
                            tty:
                              type: boolean
                            volumeDevices:
                              items:
                                properties:
                                  devicePath:
                                    type: string
                                  name:
                                    type: string
                                required:
                                - devicePath
                                - name
                                type: object
                              type: array
                              x-kubernetes-list-map-keys:
                              - devicePath
                              x-kubernetes-list-type: map
                            volumeMounts:
                              items:
                                properties:
                                  bindMountOptions:
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: set
                                  mountPath:
                                    type: string
                                  mountPropagation:
                                    type: string
                                  name:
                                    type: string
                                  readOnly:
                                    type: boolean
                                  recursiveReadOnly:
                                    type: string
                                  subPath:
                                    type: string
                                  subPathExpr:
                                    type: string
                                required:
                                - mountPath
                                - name
                                type: object
                              type: array
                              x-kubernetes-list-map-keys:
                              - mountPath
                              x-kubernetes-list-type: map
                            workingDir:
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      nodeName:
                        type: string
                      nodeSelector:
                        additionalProperties:
                          type: string
                        type: object
                        x-kubernetes-map-type: atomic
                      os:
                        properties:
                          name:
                            type: string
                        required:
                        - name
                        type: object
                      overhead:
                        additionalProperties:
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-preserve-unknown-fields: true
                        type: object
                      preemptionPolicy:
                        type: string
                      priority:
                        format: int32
                        type: integer
                      priorityClassName:
                        type: string
                      readinessGates:
                        items:
                          properties:
                            conditionType:
                              type: string
                          required:
                          - conditionType
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      resourceClaims:
                        items:
                          properties:
                            name:
                              type: string
                            resourceClaimName:
                              type: string
                            resourceClaimTemplateName:
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      resources:
                        properties:
                          claims:
                            items:
                              properties:
                                name:
                                  type: string
                                request:
                                  type: string
                              required:
                              - name
                              type: object
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                          limits:
                            additionalProperties:
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-preserve-unknown-fields: true
                            type: object
                          requests:
                            additionalProperties:
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-preserve-unknown-fields: true
                            type: object
                        type: object
                      restartPolicy:
                        type: string
                      runtimeClassName:
                        type: string
                      schedulerName:
                        type: string
                      schedulingGates:
                        items:
                          properties:
                            name:
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      schedulingGroup:
                        properties:
                          podGroupName:
                            type: string
                        type: object
                      securityContext:
                        properties:
                          appArmorProfile:
                            properties:
                              localhostProfile:
                                type: string
                              type:
                                type: string
                            required:
                            - type
                            type: object
                          fsGroup:
                            format: int64
                            type: integer
                          fsGroupChangePolicy:
                            type: string
                          runAsGroup:
                            format: int64
                            type: integer
                          runAsNonRoot:
                            type: boolean
                          runAsUser:
                            format: int64
                            type: integer
                          seLinuxChangePolicy:
                            type: string
                          seLinuxOptions:
                            properties:
                              level:
                                type: string
                              role:
                                type: string
                              type:
                                type: string
                              user:
                                type: string
                            type: object
                          seccompProfile:
                            properties:
                              localhostProfile:
                                type: string
                              type:
                                type: string
                            required:
                            - type
                            type: object
                          supplementalGroups:
                            items:
                              format: int64
                              type: integer
                            type: array
                            x-kubernetes-list-type: atomic
                          supplementalGroupsPolicy:
                            type: string
                          sysctls:
                            items:
                              properties:
                                name:
                                  type: string
                                value:
                                  type: string
                              required:
                              - name
                              - value
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          windowsOptions:
                            properties:
                              gmsaCredentialSpec:
                                type: string
                              gmsaCredentialSpecName:
                                type: string
                              hostProcess:
                                type: boolean
                              runAsUserName:
                                type: string
                            type: object
                        type: object
                      serviceAccount:
                        type: string
                      serviceAccountName:
                        type: string
                      setHostnameAsFQDN:
                        type: boolean
                      shareProcessNamespace:
                        type: boolean
                      subdomain:
                        type: string
                      terminationGracePeriodSeconds:
                        format: int64
                        type: integer
                      tolerations:
                        items:
                          properties:
                            effect:
                              type: string
                            key:
                              type: string
                            operator:
                              type: string
                            tolerationSeconds:
                              format: int64
                              type: integer
                            value:
                              type: string
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      topologySpreadConstraints:
                        items:
                          properties:
                            labelSelector:
                              properties:
                                matchExpressions:
                                  items:
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                                matchLabels:
                                  additionalProperties:
                                    type: string
                                  type: object
                              type: object
                              x-kubernetes-map-type: atomic
                            matchLabelKeys:
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            maxSkew:
                              format: int32
                              type: integer
                            minDomains:
                              format: int32
                              type: integer
                            nodeAffinityPolicy:
                              type: string
                            nodeTaintsPolicy:
                              type: string
                            topologyKey:
                              type: string
                            whenUnsatisfiable:
                              type: string
                          required:
                          - maxSkew
                          - topologyKey
                          - whenUnsatisfiable
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - topologyKey
                        - whenUnsatisfiable
                        x-kubernetes-list-type: map
                      volumes:
                        items:
                          properties:
                            awsElasticBlockStore:
                              properties:
                                fsType:
                                  type: string
                                partition:
                                  format: int32
                                  type: integer
                                readOnly:
                                  type: boolean
                                volumeID:
                                  type: string
                              required:
                              - volumeID
                              type: object
                            azureDisk:
                              properties:
                                cachingMode:
                                  type: string
                                diskName:
                                  type: string
                                diskURI:
                                  type: string
                                fsType:
                                  default: ext4
                                  type: string
                                kind:
                                  type: string
                                readOnly:
                                  default: false
                                  type: boolean
                              required:
                              - diskName
                              - diskURI
                              type: object
                            azureFile:
                              properties:
                                readOnly:
                                  type: boolean
                                secretName:
                                  type: string
                                shareName:
                                  type: string
                              required:
                              - secretName
                              - shareName
                              type: object
                            cephfs:
                              properties:
                                monitors:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                path:
                                  type: string
                                readOnly:
                                  type: boolean
                                secretFile:
                                  type: string
                                secretRef:
                                  properties:
                                    name:
                                      default: ""
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                user:
                                  type: string
                              required:
                              - monitors
                              type: object
                            cinder:
                              properties:
                                fsType:
                                  type: string
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      default: ""
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                volumeID:
                                  type: string
                              required:
                              - volumeID
                              type: object
                            configMap:
                              properties:
                                defaultMode:
                                  format: int32
                                  type: integer
                                defaultUser:
                                  format: int64
                                  type: integer
                                items:
                                  items:
                                    properties:
                                      key:
                                        type: string
                                      mode:
                                        format: int32
                                        type: integer
                                      path:
                                        type: string
                                      user:
                                        format: int64
                                        type: integer
                                    required:
                                    - key
                                    - path
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                                name:
                                  default: ""
                                  type: string
                                optional:
                                  type: boolean
                              type: object
                              x-kubernetes-map-type: atomic
                            csi:
                              properties:
                                driver:
                                  type: string
                                fsType:
                                  type: string
                                nodePublishSecretRef:
                                  properties:
                                    name:
                                      default: ""
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                readOnly:
                                  type: boolean
                                volumeAttributes:
                                  additionalProperties:
                                    type: string
                                  type: object
                              required:
                              - driver
                              type: object
                            downwardAPI:
                              properties:
                                defaultMode:
                                  format: int32
                                  type: integer
                                defaultUser:
                                  format: int64
                                  type: integer
                                items:
                                  items:
                                    properties:
                                      fieldRef:
                                        properties:
                                          apiVersion:
                                            type: string
                                          fieldPath:
                                            type: string
                                        required:
                                        - fieldPath
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      mode:
                                        format: int32
                                        type: integer
                                      path:
                                        type: string
                                      resourceFieldRef:
                                        properties:
                                          containerName:
                                            type: string
                                          divisor:
                                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                            x-kubernetes-preserve-unknown-fields: true
                                          resource:
                                            type: string
                                        required:
                                        - resource
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      user:
                                        format: int64
                                        type: integer
                                    required:
                                    - path
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                              type: object
                            emptyDir:
                              properties:
                                medium:
                                  type: string
                                mode:
                                  format: int32
                                  type: integer
                                sizeLimit:
                                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-preserve-unknown-fields: true
                              type: object
                            ephemeral:
                              properties:
                                volumeClaimTemplate:
                                  properties:
                                    metadata:
                                      properties:
                                        annotations:
                                          additionalProperties:
                                            type: string
                                          type: object
                                        creationTimestamp:
                                          format: date-time
                                          type: string
                                        finalizers:
                                          items:
                                            type: string
                                          type: array
                                        labels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                        name:
                                          type: string
                                        namespace:
                                          type: string
                                      type: object
                                    spec:
                                      properties:
                                        accessModes:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        dataSource:
                                          properties:
                                            apiGroup:
                                              type: string
                                            kind:
                                              type: string
                                            name:
                                              type: string
                                          required:
                                          - kind
                                          - name
                                          type: object
                                          x-kubernetes-map-type: atomic
                                        dataSourceRef:
                                          properties:
                                            apiGroup:
                                              type: string
                                            kind:
                                              type: string
                                            name:
                                              type: string
                                            namespace:
                                              type: string
                                          required:
                                          - kind
                                          - name
                                          type: object
                                        resources:
                                          properties:
                                            limits:
                                              additionalProperties:
                                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                                x-kubernetes-preserve-unknown-fields: true
                                              type: object
                                            requests:
                                              additionalProperties:
                                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                                x-kubernetes-preserve-unknown-fields: true
                                              type: object
                                          type: object
                                        selector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
                                                    items:
                                                      type: string
                                                    type: array
                                                    x-kubernetes-list-type: atomic
                                                required:
                                                - key
                                                - operator
                                                type: object
                                              type: array
                                              x-kubernetes-list-type: atomic
                                            matchLabels:
                                              additionalProperties:
                                                type: string
                                              type: object
                                          type: object
                                          x-kubernetes-map-type: atomic
                                        storageClassName:
                                          type: string
                                        volumeAttributesClassName:
                                          type: string
                                        volumeMode:
                                          type: string
                                        volumeName:
                                          type: string
                                      type: object
                                  required:
                                  - spec
                                  type: object
                              type: object
                            fc:
                              properties:
                                fsType:
                                  type: string
                                lun:
                                  format: int32
                                  type: integer
                                readOnly:
                                  type: boolean
                                targetWWNs:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                wwids:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                              type: object
                            flexVolume:
                              properties:
                                driver:
                                  type: string
                                fsType:
                                  type: string
                                options:
                                  additionalProperties:
                                    type: string
                                  type: object
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      default: ""
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                              required:
                              - driver
                              type: object
                            flocker:
                              properties:
                                datasetName:
                                  type: string
                                datasetUUID:
                                  type: string
                              type: object
                            gcePersistentDisk:
                              properties:
                                fsType:
                                  type: string
                                partition:
                                  format: int32
                                  type: integer
                                pdName:
                                  type: string
                                readOnly:
                                  type: boolean
                              required:
                              - pdName
                              type: object
                            gitRepo:
                              properties:
                                directory:
                                  type: string
                                repository:
                                  type: string
                                revision:
                                  type: string
                              required:
                              - repository
                              type: object
                            glusterfs:
                              properties:
                                endpoints:
                                  type: string
                                path:
                                  type: string
                                readOnly:
                                  type: boolean
                              required:
                              - endpoints
                              - path
                              type: object
                            hostPath:
                              properties:
                                path:
                                  type: string
                                type:
                                  type: string
                              required:
                              - path
                              type: object
                            image:
                              properties:
                                pullPolicy:
                                  type: string
                                reference:
                                  type: string
                              type: object
                            iscsi:
                              properties:
                                chapAuthDiscovery:
                                  type: boolean
                                chapAuthSession:
                                  type: boolean
                                fsType:
                                  type: string
                                initiatorName:
                                  type: string
                                iqn:
                                  type: string
                                iscsiInterface:
                                  default: default
                                  type: string
                                lun:
                                  format: int32
                                  type: integer
                                portals:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      default: ""
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                targetPortal:
                                  type: string
                              required:
                              - iqn
                              - lun
                              - targetPortal
                              type: object
                            name:
                              type: string
                            nfs:
                              properties:
                                path:
                                  type: string
                                readOnly:
                                  type: boolean
                                server:
                                  type: string
                              required:
                              - path
                              - server
                              type: object
                            persistentVolumeClaim:
                              properties:
                                claimName:
                                  type: string
                                readOnly:
                                  type: boolean
                              required:
                              - claimName
                              type: object
                            photonPersistentDisk:
                              properties:
                                fsType:
                                  type: string
                                pdID:
                                  type: string
                              required:
                              - pdID
                              type: object
                            portworxVolume:
                              properties:
                                fsType:
                                  type: string
                                readOnly:
                                  type: boolean
                                volumeID:
                                  type: string
                              required:
                              - volumeID
                              type: object
                            projected:
                              properties:
                                defaultMode:
                                  format: int32
                                  type: integer
                                defaultUser:
                                  format: int64
                                  type: integer
                                sources:
                                  items:
                                    properties:
                                      clusterTrustBundle:
                                        properties:
                                          labelSelector:
                                            properties:
                                              matchExpressions:
                                                items:
                                                  properties:
                                                    key:
                                                      type: string
                                                    operator:
                                                      type: string
                                                    values:
                                                      items:
                                                        type: string
                                                      type: array
                                                      x-kubernetes-list-type: atomic
                                                  required:
                                                  - key
                                                  - operator
                                                  type: object
                                                type: array
                                                x-kubernetes-list-type: atomic
                                              matchLabels:
                                                additionalProperties:
                                                  type: string
                                                type: object
                                            type: object
                                            x-kubernetes-map-type: atomic
                                          name:
                                            type: string
                                          optional:
                                            type: boolean
                                          path:
                                            type: string
                                          signerName:
                                            type: string
                                          user:
                                            format: int64
                                            type: integer
                                        required:
                                        - path
                                        type: object
                                      configMap:
                                        properties:
                                          items:
                                            items:
                                              properties:
                                                key:
                                                  type: string
                                                mode:
                                                  format: int32
                                                  type: integer
                                                path:
                                                  type: string
                                                user:
                                                  format: int64
                                                  type: integer
                                              required:
                                              - key
                                              - path
                                              type: object
                                            type: array
                                            x-kubernetes-list-type: atomic
                                          name:
                                            default: ""
                                            type: string
                                          optional:
                                            type: boolean
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      downwardAPI:
                                        properties:
                                          items:
                                            items:
                                              properties:
                                                fieldRef:
                                                  properties:
                                                    apiVersion:
                                                      type: string
                                                    fieldPath:
                                                      type: string
                                                  required:
                                                  - fieldPath
                                                  type: object
                                                  x-kubernetes-map-type: atomic
                                                mode:
                                                  format: int32
                                                  type: integer
                                                path:
                                                  type: string
                                                resourceFieldRef:
                                                  properties:
                                                    containerName:
                                                      type: string
                                                    divisor:
                                                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                                      x-kubernetes-preserve-unknown-fields: true
                                                    resource:
                                                      type: string
                                                  required:
                                                  - resource
                                                  type: object
                                                  x-kubernetes-map-type: atomic
                                                user:
                                                  format: int64
                                                  type: integer
                                              required:
                                              - path
                                              type: object
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        type: object
                                      podCertificate:
                                        properties:
                                          certificateChainPath:
                                            type: string
                                          credentialBundlePath:
                                            type: string
                                          keyPath:
                                            type: string
                                          keyType:
                                            type: string
                                          maxExpirationSeconds:
                                            format: int32
                                            type: integer
                                          signerName:
                                            type: string
                                          user:
                                            format: int64
                                            type: integer
                                          userAnnotations:
                                            additionalProperties:
                                              type: string
                                            type: object
                                        required:
                                        - keyType
                                        - signerName
                                        type: object
                                      secret:
                                        properties:
                                          items:
                                            items:
                                              properties:
                                                key:
                                                  type: string
                                                mode:
                                                  format: int32
                                                  type: integer
                                                path:
                                                  type: string
                                                user:
                                                  format: int64
                                                  type: integer
                                              required:
                                              - key
                                              - path
                                              type: object
                                            type: array
                                            x-kubernetes-list-type: atomic
                                          name:
                                            default: ""
                                            type: string
                                          optional:
                                            type: boolean
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      serviceAccountToken:
                                        properties:
                                          audience:
                                            type: string
                                          expirationSeconds:
                                            format: int64
                                            type: integer
                                          path:
                                            type: string
                                          user:
                                            format: int64
                                            type: integer
                                        required:
                                        - path
                                        type: object
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                              type: object
                            quobyte:
                              properties:
                                group:
                                  type: string
                                readOnly:
                                  type: boolean
                                registry:
                                  type: string
                                tenant:
                                  type: string
                                user:
                                  type: string
                                volume:
                                  type: string
                              required:
                              - registry
                              - volume
                              type: object
                            rbd:
                              properties:
                                fsType:
                                  type: string
                                image:
                                  type: string
                                keyring:
                                  default: /etc/ceph/keyring
                                  type: string
                                monitors:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                pool:
                                  default: rbd
                                  type: string
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      default: ""
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                user:
                                  default: admin
                                  type: string
                              required:
                              - image
                              - monitors
                              type: object
                            scaleIO:
                              properties:
                                fsType:
                                  default: xfs
                                  type: string
                                gateway:
                                  type: string
                                protectionDomain:
                                  type: string
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      default: ""
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                sslEnabled:
                                  type: boolean
                                storageMode:
                                  default: ThinProvisioned
                                  type: string
                                storagePool:
                                  type: string
                                system:
                                  type: string
                                volumeName:
                                  type: string
                              required:
                              - gateway
                              - secretRef
                              - system
                              type: object
                            secret:
                              properties:
                                defaultMode:
                                  format: int32
                                  type: integer
                                defaultUser:
                                  format: int64
                                  type: integer
                                items:
                                  items:
                                    properties:
                                      key:
                                        type: string
                                      mode:
                                        format: int32
                                        type: integer
                                      path:
                                        type: string
                                      user:
                                        format: int64
                                        type: integer
                                    required:
                                    - key
                                    - path
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                                optional:
                                  type: boolean
                                secretName:
                                  type: string
                              type: object
                            storageos:
                              properties:
                                fsType:
                                  type: string
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      default: ""
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                volumeName:
                                  type: string
                                volumeNamespace:
                                  type: string
                              type: object
                            vsphereVolume:
                              properties:
                                fsType:
                                  type: string
                                storagePolicyID:
                                  type: string
                                storagePolicyName:
                                  type: string
                                volumePath:
                                  type: string
                              required:
                              - volumePath
                              type: object
                          required:
                          - name
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                    required:
                    - containers
                    type: object
                type: object
                x-kubernetes-validations:
                - message: spec.containers needs at least one container
                  rule: has(self.spec) && size(self.spec.containers) > 0
                - message: 'a Workload''s pod runs once: remove spec.restartPolicy,
                    or set it to Never'
                  rule: '!has(self.spec) || !has(self.spec.restartPolicy) || self.spec.restartPolicy
                    == ''Never'''
                - message: 'remove spec.hostname and spec.subdomain: they are set
                    to give each unit its private name'
                  rule: '!has(self.spec) || (!has(self.spec.hostname) && !has(self.spec.subdomain))'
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
              volumeClaimTemplates:
                description: |-
                  VolumeClaimTemplates give each request unit volumes that outlive its pods. A pool unit gets an
                  empty directory in their place.
                items:
                  properties:
                    apiVersion:
                      type: string
                    kind:
                      type: string
                    metadata:
                      properties:
                        annotations:
                          additionalProperties:
                            type: string
                          type: object
                        creationTimestamp:
                          format: date-time
                          type: string
                        finalizers:
                          items:
                            type: string
                          type: array
                        labels:
                          additionalProperties:
                            type: string
                          type: object
                        name:
                          type: string
                        namespace:
                          type: string
                      type: object
                    spec:
                      properties:
                        accessModes:
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        dataSource:
                          properties:
                            apiGroup:
                              type: string
                            kind:
                              type: string
                            name:
                              type: string
                          required:
                          - kind
                          - name
                          type: object
                          x-kubernetes-map-type: atomic
                        dataSourceRef:
                          properties:
                            apiGroup:
                              type: string
                            kind:
                              type: string
                            name:
                              type: string
                            namespace:
                              type: string
                          required:
                          - kind
                          - name
                          type: object
                        resources:
                          properties:
                            limits:
                              additionalProperties:
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-preserve-unknown-fields: true
                              type: object
                            requests:
                              additionalProperties:
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-preserve-unknown-fields: true
                              type: object
                          type: object
                        selector:
                          properties:
                            matchExpressions:
                              items:
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                  values:
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        storageClassName:
                          type: string
                        volumeAttributesClassName:
                          type: string
                        volumeMode:
                          type: string
                        volumeName:
                          type: string
                      type: object
                    status:
                      properties:
                        accessModes:
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        allocatedResourceStatuses:
                          additionalProperties:
                            type: string
                          type: object
                          x-kubernetes-map-type: granular
                        allocatedResources:
                          additionalProperties:
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-preserve-unknown-fields: true
                          type: object
                        capacity:
                          additionalProperties:
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-preserve-unknown-fields: true
                          type: object
                        conditions:
                          items:
                            properties:
                              lastProbeTime:
                                format: date-time
                                type: string
                              lastTransitionTime:
                                format: date-time
                                type: string
                              message:
                                type: string
                              reason:
                                type: string
                              status:
                                type: string
                              type:
                                type: string
                            required:
                            - status
                            - type
                            type: object
                          type: array
                          x-kubernetes-list-map-keys:
                          - type
                          x-kubernetes-list-type: map
                        currentVolumeAttributesClassName:
                          type: string
                        healthStatus:
                          properties:
                            healthConditions:
                              items:
                                properties:
                                  message:
                                    type: string
                                  reason:
                                    minLength: 1
                                    type: string
                                  status:
                                    enum:
                                    - DataLoss
                                    - Degraded
                                    - Inaccessible
                                    minLength: 1
                                    type: string
                                required:
                                - reason
                                - status
                                type: object
                              maxItems: 16
                              type: array
                              x-kubernetes-list-map-keys:
                              - status
                              - reason
                              x-kubernetes-list-type: map
                            lastTransitionTime:
                              format: date-time
                              type: string
                          type: object
                        modifyVolumeStatus:
                          properties:
                            status:
                              type: string
                            targetVolumeAttributesClassName:
                              type: string
                          required:
                          - status
                          type: object
                        phase:
                          type: string
                      type: object
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-validations:
                - message: each needs a metadata.name, other than zaroz
                  rule: self.all(c, has(c.metadata) && has(c.metadata.name) && c.metadata.name
                    != 'zaroz')
              volumeRetention:
                default: retain
                description: 'VolumeRetention says what happens to a request unit''s
                  volume claims when its Unit is deleted: retain or delete.'
                enum:
                - retain
                - delete
                type: string
            required:
            - template
            type: object
            x-kubernetes-validations:
            - fieldPath: .onDemand
              message: onDemand needs maxReplicas, or callers could start units without
                end
              rule: '!has(self.onDemand) || !self.onDemand || has(self.maxReplicas)'
          status:
            default:
              observedGeneration: 0
            description: |
              Status describes the pool. Request units are not counted.
            properties:
              allocatedReplicas:
                default: 0
                description: AllocatedReplicas counts the allocated units, also those
                  that drain.
                format: int32
                type: integer
              backOff:
                description: BackOff holds new units back after units of the present
                  template ended early.
                properties:
                  message:
                    description: Message says how one of the units ended.
                    type: string
                  rounds:
                    description: Rounds counts how often in a row that happened.
                    format: int32
                    type: integer
                  until:
                    description: Until is when units start again.
                    format: date-time
                    type: string
                required:
                - rounds
                - until
                type: object
              conditions:
                description: Conditions has Available, Ready and Headroom. While Ready
                  is false, it also has Reconciling or Stalled.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              desiredReplicas:
                default: 0
                description: DesiredReplicas is the size that replicas, spare, waiting
                  callers and maxReplicas come to.
                format: int32
                type: integer
              drainingReplicas:
                default: 0
                description: DrainingReplicas counts the units that drain.
                format: int32
                type: integer
              freeReplicas:
                default: 0
                description: FreeReplicas counts those of replicas that could be allocated
                  now.
                format: int32
                type: integer
              goodTemplates:
                description: GoodTemplates holds the last template that worked. For
                  a minute after a rollout, the one before it follows.
                items:
                  description: GoodTemplate is a template that has worked, kept so
                    that a pool can start units from it after an edit.
                  properties:
                    revision:
                      description: Revision is the label zaroz.dev/revision of its
                        pods.
                      type: string
                    since:
                      description: Since is when it was found to work.
                      format: date-time
                      type: string
                    spec:
                      description: Spec holds the fields of the Workload's spec that
                        shape a pod, as JSON.
                      type: string
                    templateHash:
                      description: TemplateHash is what status.templateHash was for
                        it.
                      type: string
                  required:
                  - revision
                  - since
                  - spec
                  - templateHash
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              growthLimit:
                description: GrowthLimit is the size up to which spare may grow the
                  pool, until a new unit is seen free or allocated.
                format: int32
                type: integer
              keepUntil:
                description: KeepUntil is when the pool may shrink again, after callers
                  have had to wait for a unit.
                format: date-time
                type: string
              observedGeneration:
                description: |-
                  ObservedGeneration is the metadata.generation that this status is for, or 0 until the controller has seen
                  the Workload.
                format: int64
                type: integer
              readyReplicas:
                default: 0
                description: ReadyReplicas counts those of replicas that are ready.
                format: int32
                type: integer
              replicas:
                default: 0
                description: Replicas counts the pool's units. It leaves out those
                  that drain, have ended, or are on a silent node.
                format: int32
                type: integer
              revision:
                description: Revision is the label zaroz.dev/revision of pods that
                  run the present template.
                type: string
              rollout:
                description: Rollout is present while a rollout is under way, has
                  stalled, or is held at its limit.
                properties:
                  backOff:
                    description: BackOff holds back units of the last template that
                      worked, after those ended early too.
                    properties:
                      message:
                        description: Message says how one of the units ended.
                        type: string
                      rounds:
                        description: Rounds counts how often in a row that happened.
                        format: int32
                        type: integer
                      until:
                        description: Until is when units start again.
                        format: date-time
                        type: string
                    required:
                    - rounds
                    - until
                    type: object
                  proven:
                    description: |-
                      Proven says that a new unit has been ready for minReadyTime. Until then, the pool is refilled and grows with the
                      last template that worked.
                    type: boolean
                  room:
                    description: Room names the old units that were given up under
                      maxUnavailable, until a new one has taken their place.
                    properties:
                      askedAt:
                        description: AskedAt is when they were asked to drain.
                        format: date-time
                        pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$
                        type: string
                      freedAt:
                        description: FreedAt is when the last of them had ended.
                        format: date-time
                        type: string
                      units:
                        description: Units are the names of the old units.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: atomic
                    required:
                    - askedAt
                    - units
                    type: object
                  share:
                    description: 'Share is the percentage of allocations that prefer
                      the new template: the limit once it is proven, and else 0.'
                    format: int32
                    type: integer
                  stall:
                    description: Stall says why the rollout stands.
                    properties:
                      at:
                        description: At is when a new unit last failed, or when the
                          rollout stalled for another cause.
                        format: date-time
                        type: string
                      maxUnavailable:
                        description: MaxUnavailable is set if giving up so many old
                          units made no room. The rollout goes on if it is raised.
                        format: int32
                        type: integer
                      message:
                        description: Message says what became of a new unit.
                        type: string
                      reason:
                        description: Reason is Crashing, NeverReady, NeverStarts or
                          NoRoom.
                        type: string
                      unit:
                        description: Unit is the name of that unit, if it has ended.
                        type: string
                    required:
                    - at
                    - message
                    - reason
                    type: object
                required:
                - share
                type: object
              selector:
                description: Selector matches the pool's pods, for a HorizontalPodAutoscaler.
                type: string
              slowStarts:
                description: SlowStarts counts how often in a row units missed startTimeout.
                  Each time doubles it.
                properties:
                  at:
                    description: At is when the last round was counted.
                    format: date-time
                    type: string
                  rounds:
                    description: Rounds is that count.
                    format: int32
                    type: integer
                required:
                - at
                - rounds
                type: object
              templateHash:
                description: TemplateHash is a hash of what revision stands for. It
                  changes only with an edit that starts a rollout.
                type: string
              updatedReplicas:
                default: 0
                description: UpdatedReplicas counts those of replicas that run the
                  present template, and need not leave their node.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: 'metadata.name goes into DNS names: start with a letter, and use
            at most 57 lower-case letters, digits and dashes'
          rule: self.metadata.name.matches('^[a-z]([-a-z0-9]{0,55}[a-z0-9])?$')
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: zaroz-agent
  namespace: zaroz-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: zaroz-controller
  namespace: zaroz-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: zaroz-api-ca-reader
  namespace: zaroz-system
rules:
- apiGroups:
  - ""
  resourceNames:
  - zaroz-api-ca
  resources:
  - configmaps
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: zaroz-controller
  namespace: zaroz-system
rules:
- apiGroups:
  - apps
  resources:
  - daemonsets
  verbs:
  - list
  - watch
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
- apiGroups:
  - ""
  resources:
  - secrets
  - configmaps
  verbs:
  - create
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - zaroz-controller
  resources:
  - leases
  verbs:
  - get
  - update
- apiGroups:
  - ""
  resourceNames:
  - zaroz-api-ca
  resources:
  - secrets
  - configmaps
  verbs:
  - get
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: zaroz-agent
rules:
- apiGroups:
  - ""
  resources:
  - pods
  - services
  - nodes
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - list
  - watch
- apiGroups:
  - discovery.k8s.io
  resources:
  - endpointslices
  verbs:
  - list
  - watch
- apiGroups:
  - zaroz.dev
  resources:
  - units
  verbs:
  - list
  - watch
  - create
  - patch
- apiGroups:
  - zaroz.dev
  resources:
  - units/status
  verbs:
  - patch
- apiGroups:
  - zaroz.dev
  resources:
  - allocations
  verbs:
  - list
  - watch
- apiGroups:
  - zaroz.dev
  resources:
  - allocations/status
  verbs:
  - patch
- apiGroups:
  - ""
  resources:
  - pods/status
  verbs:
  - patch
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - delete
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - patch
- nonResourceURLs:
  - /livez
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: zaroz-controller
rules:
- apiGroups:
  - zaroz.dev
  resources:
  - workloads
  verbs:
  - get
  - list
  - watch
  - patch
- apiGroups:
  - zaroz.dev
  resources:
  - units
  - allocations
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - zaroz.dev
  resources:
  - workloads/status
  - units/status
  - allocations/status
  verbs:
  - patch
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - ""
  resources:
  - persistentvolumeclaims
  verbs:
  - get
  - list
  - create
  - patch
  - delete
- apiGroups:
  - ""
  resources:
  - persistentvolumes
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - services
  verbs:
  - list
  - watch
  - create
- apiGroups:
  - ""
  resources:
  - nodes
  verbs:
  - list
  - watch
  - patch
- apiGroups:
  - karpenter.sh
  resources:
  - nodepools
  - nodeclaims
  verbs:
  - get
  - list
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - patch
  - list
  - watch
- apiGroups:
  - discovery.k8s.io
  resources:
  - endpointslices
  verbs:
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - policy
  resources:
  - poddisruptionbudgets
  verbs:
  - get
  - list
  - watch
  - create
  - delete
- apiGroups:
  - apiextensions.k8s.io
  resourceNames:
  - allocations.zaroz.dev
  resources:
  - customresourcedefinitions
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: zaroz-discovery
rules:
- apiGroups:
  - rbac.authorization.k8s.io
  resourceNames:
  - zaroz-agent
  resources:
  - clusterrolebindings
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
  name: zaroz-edit
rules:
- apiGroups:
  - zaroz.dev
  resources:
  - workloads
  - workloads/scale
  - units
  - allocations
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
  - deletecollection
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: zaroz-matchmaker
rules:
- apiGroups:
  - zaroz.dev
  resources:
  - allocations
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
- apiGroups:
  - zaroz.dev
  resources:
  - units
  - workloads
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: zaroz-unit-manager
rules:
- apiGroups:
  - zaroz.dev
  resources:
  - units
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
  name: zaroz-view
rules:
- apiGroups:
  - zaroz.dev
  resources:
  - workloads
  - workloads/scale
  - units
  - allocations
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: zaroz-api-ca-reader
  namespace: zaroz-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: zaroz-api-ca-reader
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: system:authenticated
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: zaroz-controller
  namespace: zaroz-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: zaroz-controller
subjects:
- kind: ServiceAccount
  name: zaroz-controller
  namespace: zaroz-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: zaroz-agent
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: zaroz-agent
subjects:
- kind: ServiceAccount
  name: zaroz-agent
  namespace: zaroz-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: zaroz-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: zaroz-controller
subjects:
- kind: ServiceAccount
  name: zaroz-controller
  namespace: zaroz-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: zaroz-discovery
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: zaroz-discovery
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: system:authenticated
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/name: zaroz-agent
  name: zaroz-agent
  namespace: zaroz-system
spec:
  clusterIP: None
  ipFamilyPolicy: PreferDualStack
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: zaroz-agent
---
apiVersion: v1
kind: Service
metadata:
  name: zaroz-api
  namespace: zaroz-system
spec:
  ipFamilyPolicy: PreferDualStack
  ports:
  - name: https
    port: 443
    targetPort: https
  selector:
    app.kubernetes.io/name: zaroz-controller
  type: ClusterIP
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: zaroz
preemptionPolicy: Never
value: 1000000000
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/name: zaroz-controller
  name: zaroz-controller
  namespace: zaroz-system
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: zaroz-controller
  template:
    metadata:
      labels:
        app.kubernetes.io/name: zaroz-controller
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/name: zaroz-controller
              matchLabelKeys:
              - pod-template-hash
              topologyKey: kubernetes.io/hostname
            weight: 100
      containers:
      - args:
        - controller
        - --namespace=$(POD_NAMESPACE)
        - --certificate-file=/dev/shm/api.pem
        env:
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: HTTP2_PING_TIMEOUT_SECONDS
          value: "4"
        - name: HTTP2_READ_IDLE_TIMEOUT_SECONDS
          value: "2"
        image: zaroz:dev
        imagePullPolicy: IfNotPresent
        lifecycle:
          preStop:
            sleep:
              seconds: 3
        livenessProbe:
          failureThreshold: 6
          httpGet:
            path: /healthz
            port: metrics
          timeoutSeconds: 10
        name: controller
        ports:
        - containerPort: 8443
          name: https
        - containerPort: 8080
          name: metrics
        readinessProbe:
          httpGet:
            path: /readyz
            port: metrics
          periodSeconds: 2
          timeoutSeconds: 5
        resources:
          requests:
            cpu: 100m
            memory: 192Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
      nodeSelector:
        kubernetes.io/os: linux
      priorityClassName: zaroz
      securityContext:
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: zaroz-controller
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: zaroz-controller
  namespace: zaroz-system
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: zaroz-controller
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: zaroz-agent-own-node
spec:
  failurePolicy: Fail
  matchConditions:
  - expression: request.userInfo.username.matches('^system:serviceaccount:[^:]+:zaroz-agent$')
    name: agent
  matchConstraints:
    resourceRules:
    - apiGroups:
      - zaroz.dev
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - units
      - units/status
      scope: '*'
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - UPDATE
      resources:
      - pods/status
      scope: '*'
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - DELETE
      resources:
      - pods
      scope: '*'
  validations:
  - expression: |-
      [variables.before, variables.after].all(o,

        (variables.pod ? o.spec.?nodeName : o.spec.?node).orValue('') == variables.node)
    messageExpression: '''an agent may write only the pods and Units of its own node,
      which is '' + variables.node'
    reason: Forbidden
  - expression: '!variables.pod || variables.labelsAfter.all(k, k in [''zaroz.dev/shielded'',
      ''zaroz.dev/allocation''] || variables.labelsBefore[?k] == variables.labelsAfter[?k])
      && variables.labelsBefore.all(k, k == ''zaroz.dev/allocation'' || k in variables.labelsAfter)'
    message: of a pod's labels, an agent may change only zaroz.dev/shielded and zaroz.dev/allocation
    reason: Forbidden
  - expression: |-
      request.operation != 'DELETE' || variables.before.status.phase in ['Succeeded', 'Failed'] || variables.before.spec.restartPolicy == 'Always' && variables.before.metadata.?ownerReferences.orValue([]).exists(o, o.?controller.orValue(false)) && variables.before.spec.?volumes.orValue([]).exists(v,

        v.?hostPath.?path.orValue('').startsWith('/run/zaroz/units') || v.?csi.?driver.orValue('') == 'zaroz.dev')
    message: an agent may delete only a pod that has finished, or a unit that its
      owner will replace
    reason: Forbidden
  - expression: |-
      variables.pod || variables.status || variables.after.spec.origin == 'pod' && ['allocation', 'released', 'drain', 'stopped', 'userData', 'userDataJSON'].all(field,

        variables.after.spec[?field] == (oldObject == null ? optional.none() : variables.before.spec[?field]))
    message: an agent may only create a Unit of origin pod, and keep its labels and
      workload
    reason: Forbidden
  - expression: variables.pod || variables.before.?status.?phase == variables.after.?status.?phase
    message: a Unit's phase is the controller's to write
    reason: Forbidden
  variables:
  - expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue(['(none)'])[0]
    name: node
  - expression: request.resource.resource == 'pods'
    name: pod
  - expression: request.?subResource.orValue('') == 'status'
    name: status
  - expression: 'oldObject == null ? dyn(object) : dyn(oldObject)'
    name: before
  - expression: 'object == null ? dyn(oldObject) : dyn(object)'
    name: after
  - expression: variables.before.metadata.?labels.orValue({})
    name: labelsBefore
  - expression: variables.after.metadata.?labels.orValue({})
    name: labelsAfter
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: zaroz-agent-own-offers
spec:
  failurePolicy: Fail
  matchConditions:
  - expression: request.userInfo.username.matches('^system:serviceaccount:[^:]+:zaroz-agent$')
    name: agent
  matchConstraints:
    resourceRules:
    - apiGroups:
      - zaroz.dev
      apiVersions:
      - '*'
      operations:
      - UPDATE
      resources:
      - allocations/status
      scope: '*'
  validations:
  - expression: oldObject.spec.?candidate.?node.orValue('') == variables.node
    messageExpression: '''an agent may answer only the offers to its own node, which
      is '' + variables.node'
    reason: Forbidden
  - expression: |-
      !object.?status.?end.hasValue() && !object.?status.?joined.hasValue() && variables.before in ['Pending', 'Allocated'] && (variables.after == 'Allocated' ? object.?status.?unit == oldObject.spec.?candidate.?unit :

        variables.after == variables.before && !object.?status.?unit.hasValue())
    message: an agent may only decline an offer, or accept it for the candidate
    reason: Forbidden
  variables:
  - expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue(['(none)'])[0]
    name: node
  - expression: oldObject.?status.?phase.orValue('Pending')
    name: before
  - expression: object.?status.?phase.orValue('Pending')
    name: after
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: zaroz-allocation-end
spec:
  matchConditions:
  - expression: request.userInfo.username.matches('^system:serviceaccount:[^:]+:zaroz-controller$')
    name: controller
  matchConstraints:
    resourceRules:
    - apiGroups:
      - zaroz.dev
      apiVersions:
      - v1
      operations:
      - DELETE
      resources:
      - allocations
      scope: '*'
  validations:
  - expression: oldObject.?status.?phase.orValue('') != 'Allocated' || !oldObject.spec.?candidate.?node.hasValue()
    message: this replica of the controller is older than the match, and cannot end
      it; repeat the request after the upgrade
    reason: RequestEntityTooLarge
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: zaroz-controller-fields
spec:
  matchConditions:
  - expression: '!request.userInfo.username.matches(''^system:serviceaccount:[^:]+:zaroz-(controller|agent)$'')
      || !authorizer.group(''zaroz.dev'').resource(''units'').subresource(''status'').check(''patch'').allowed()'
    name: user
  - expression: oldObject != null || !dyn(object.spec).?candidate.?version.hasValue()
      || dyn(object.spec).?candidate.?node.hasValue()
    name: not-saved
  matchConstraints:
    resourceRules:
    - apiGroups:
      - zaroz.dev
      apiVersions:
      - v1
      operations:
      - CREATE
      - UPDATE
      resources:
      - allocations
      scope: '*'
    - apiGroups:
      - zaroz.dev
      apiVersions:
      - v1
      operations:
      - UPDATE
      resources:
      - units
      scope: '*'
  validations:
  - expression: size(variables.changed) == 0
    messageExpression: '''spec.'' + variables.changed[0] + '' is written by the controller:
      leave it out of a new object, and use kubectl apply instead of replace for one
      that exists'''
  variables:
  - expression: |-
      ['expires', 'candidate', 'allocation', 'released', 'drain', 'lastRun', 'requestedAt', 'restartAfter', 'revision', 'node'].filter(field,

        dyn(object.spec)[?field] != (oldObject == null ? optional.none() : dyn(oldObject.spec)[?field]))
    name: changed
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: zaroz-controller-nodes
spec:
  matchConditions:
  - expression: request.userInfo.username.matches('^system:serviceaccount:[^:]+:zaroz-controller$')
    name: controller
  matchConstraints:
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - UPDATE
      resources:
      - nodes
      scope: '*'
  validations:
  - expression: |-
      object.?spec == oldObject.?spec && object.metadata.?finalizers == oldObject.metadata.?finalizers && variables.labels.all(k, variables.oldLabels[?k] == variables.labels[?k] ||

        k == 'zaroz.dev/node-uid' && variables.labels[k] == dyn(object).metadata.uid) &&
      variables.oldLabels.all(k, k in variables.labels) && variables.now.all(k, k in variables.shields || variables.old[?k] == variables.now[?k]) && variables.old.all(k, k in variables.shields || k in variables.now)
    message: the controller may change only its annotations for autoscalers, and set
      the label zaroz.dev/node-uid to the node's UID
  variables:
  - expression: '[''zaroz.dev/shields'', ''cluster-autoscaler.kubernetes.io/scale-down-disabled'',
      ''karpenter.sh/do-not-disrupt'', ''zaroz.dev/relay-only-since'', ''delay-deletion.cluster-autoscaler.kubernetes.io/zaroz'',
      ''zaroz.dev/drift-since'', ''zaroz.dev/spot-warning'']'
    name: shields
  - expression: object.metadata.?labels.orValue({})
    name: labels
  - expression: oldObject.metadata.?labels.orValue({})
    name: oldLabels
  - expression: object.metadata.?annotations.orValue({})
    name: now
  - expression: oldObject.metadata.?annotations.orValue({})
    name: old
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: zaroz-keep-crds
spec:
  matchConditions:
  - expression: oldObject.metadata.name in ['workloads.zaroz.dev', 'units.zaroz.dev',
      'allocations.zaroz.dev']
    name: ours
  matchConstraints:
    resourceRules:
    - apiGroups:
      - apiextensions.k8s.io
      apiVersions:
      - '*'
      operations:
      - DELETE
      resources:
      - customresourcedefinitions
      scope: '*'
  validations:
  - expression: oldObject.metadata.?annotations[?'zaroz.dev/allow-delete'].orValue('')
      == 'true'
    messageExpression: '''this would delete every object of the kind and end their
      matches; if you mean that, first run: kubectl annotate crd '' + oldObject.metadata.name
      + '' zaroz.dev/allow-delete=true'''
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: zaroz-max-replicas
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
    - apiGroups:
      - zaroz.dev
      apiVersions:
      - v1
      operations:
      - CREATE
      - UPDATE
      resources:
      - workloads
      scope: '*'
  validations:
  - expression: object.spec.?replicas.orValue(1) <= object.spec.?maxReplicas.orValue(1000000)
      || oldObject != null && object.spec.?replicas == oldObject.spec.?replicas &&
      object.spec.?maxReplicas == oldObject.spec.?maxReplicas
    messageExpression: '''the pool stays within its maxReplicas of '' + string(object.spec.maxReplicas)
      + '', although replicas is higher'''
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: zaroz-one-user-data
spec:
  matchConstraints:
    resourceRules:
    - apiGroups:
      - zaroz.dev
      apiVersions:
      - v1
      operations:
      - CREATE
      - UPDATE
      resources:
      - workloads
      - units
      - allocations
      scope: '*'
  validations:
  - expression: '!has(dyn(object.spec).userData) || object.spec.?userDataJSON.orValue('''')
      == '''' || oldObject != null && has(dyn(oldObject.spec).userData) && oldObject.spec.?userDataJSON.orValue('''')
      != '''''
    message: 'spec.userData and spec.userDataJSON are both set: remove one'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: zaroz-scale-to-zero
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
    - apiGroups:
      - zaroz.dev
      apiVersions:
      - v1
      operations:
      - UPDATE
      resources:
      - workloads/scale
      scope: '*'
  paramKind:
    apiVersion: zaroz.dev/v1
    kind: Workload
  validations:
  - expression: object.spec.?replicas.orValue(0) > 0 || params.metadata.name != object.metadata.name
      || params.spec.?maxReplicas.orValue(1) == 0 || string(params.spec.?spare.orValue(0))
      == '0'
    message: 'replicas is only the least size of this pool, and spare keeps units
      running; to empty it, set maxReplicas: 0'
  - expression: params.metadata.name != object.metadata.name || object.spec.?replicas.orValue(0)
      <= params.spec.?maxReplicas.orValue(1000000)
    messageExpression: '''the pool stays within its maxReplicas of '' + string(params.spec.maxReplicas)'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: zaroz-service-annotations
spec:
  matchConditions:
  - expression: '''zaroz.dev/workload'' in object.metadata.?labels.orValue({}) &&
      !has(object.metadata.deletionTimestamp)'
    name: labelled
  matchConstraints:
    objectSelector:
      matchExpressions:
      - key: zaroz.dev/workload
        operator: Exists
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - CREATE
      - UPDATE
      resources:
      - services
      scope: '*'
  validations:
  - expression: variables.balance in ['', 'local-first', 'cluster']
    message: the annotation zaroz.dev/balance must be local-first or cluster
  - expression: variables.slices in ['', 'keep-serving', 'ready-only']
    message: the annotation zaroz.dev/slices must be keep-serving or ready-only
  - expression: variables.balance != 'cluster' || object.spec.?externalTrafficPolicy.orValue('')
      != 'Local'
    message: 'zaroz.dev/balance: cluster sends players to other nodes, which externalTrafficPolicy:
      Local forbids: remove one of the two'
  - expression: variables.slices != 'ready-only' || object.spec.?type.orValue('')
      != 'LoadBalancer'
    message: 'zaroz.dev/slices: ready-only is not for a LoadBalancer, whose address
      could be withdrawn under the players of full units: give the proxy a ClusterIP
      Service of its own'
  variables:
  - expression: object.metadata.?annotations[?'zaroz.dev/balance'].orValue('').trim().lowerAscii()
    name: balance
  - expression: object.metadata.?annotations[?'zaroz.dev/slices'].orValue('').trim().lowerAscii()
    name: slices
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: zaroz-service-selector
spec:
  matchConditions:
  - expression: '''zaroz.dev/workload'' in object.metadata.?labels.orValue({}) &&
      !has(object.metadata.deletionTimestamp)'
    name: labelled
  matchConstraints:
    objectSelector:
      matchExpressions:
      - key: zaroz.dev/workload
        operator: Exists
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - CREATE
      - UPDATE
      resources:
      - services
      scope: '*'
  validations:
  - expression: size(object.spec.?selector.orValue({})) == 0 || object.spec.?clusterIP.orValue('')
      == 'None'
    message: 'remove spec.selector: the label zaroz.dev/workload already chooses this
      Service''s units, and with a selector Kubernetes would send players to full
      ones too'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: zaroz-unit-mount
spec:
  failurePolicy: Fail
  matchConditions:
  - expression: object.spec.?serviceAccountName.orValue('') != 'zaroz-agent' || !authorizer.serviceAccount(request.namespace,
      'zaroz-agent').group('zaroz.dev').resource('units').subresource('status').check('patch').allowed()
    name: not-the-agent
  matchConstraints:
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: Exists
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - CREATE
      resources:
      - pods
      scope: '*'
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - UPDATE
      resources:
      - pods/ephemeralcontainers
      scope: '*'
  validations:
  - expression: variables.volumes.all(v, v.hostPath.path.matches('^/run/zaroz/units/?$'))
    message: the hostPath of a Zaroz volume must be /run/zaroz/units
  - expression: |-
      variables.volumes.all(v, variables.containers.all(c, c.?volumeMounts.orValue([]).all(m,

        m.name != v.name || c.?env.orValue([]).exists(e,
          m.?subPathExpr.orValue('') in ['$(' + e.name + ')/zaroz', '$(' + e.name + ')/zaroz/'] &&
          c.env.all(same, same.name != e.name || same.?valueFrom.?fieldRef.?fieldPath.orValue('') == 'metadata.uid')))))
    message: 'each mount of /run/zaroz/units needs "subPathExpr: $(POD_UID)/zaroz",
      and its container needs "env: [{name: POD_UID, valueFrom: {fieldRef: {fieldPath:
      metadata.uid}}}]"'
  variables:
  - expression: |-
      object.spec.?volumes.orValue([]).filter(v,

        has(v.hostPath) && v.hostPath.path.matches('^[/.]*(var/[/.]*)?run/[/.]*zaroz(/.*)?$'))
    name: volumes
  - expression: dyn(object.spec.containers) + dyn(object.spec.?initContainers.orValue([]))
      + dyn(object.spec.?ephemeralContainers.orValue([]))
    name: containers
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: zaroz-unit-stopped
spec:
  failurePolicy: Ignore
  matchConditions:
  - expression: '!object.spec.?stopped.orValue(true) && (oldObject == null || oldObject.spec.?stopped.orValue(true))'
    name: set-to-false
  matchConstraints:
    resourceRules:
    - apiGroups:
      - zaroz.dev
      apiVersions:
      - v1
      operations:
      - CREATE
      - UPDATE
      resources:
      - units
      scope: '*'
  validations:
  - expression: oldObject != null && !variables.applied
    message: 'leave "stopped: false" out of a manifest, which starts the unit too:
      Zaroz sets that field when the unit stops, and each apply would start it again'
  variables:
  - expression: object.metadata.?annotations[?'kubectl.kubernetes.io/last-applied-configuration'].orValue('').contains('"stopped":false')
      || dyn(object.metadata).?managedFields.orValue([]).exists(m, m.operation ==
      'Apply' && m.?fieldsV1[?'f:spec'][?'f:stopped'].hasValue())
    name: applied
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: zaroz-user-data
spec:
  matchConditions:
  - expression: |-
      ['userData', 'userDataJSON'].exists(field, dyn(object.spec)[?field].hasValue() &&

        (oldObject == null || dyn(object.spec)[?field] != dyn(oldObject.spec)[?field]))
    name: edited
  - expression: '!request.userInfo.username.matches(''^system:serviceaccount:[^:]+:zaroz-controller$'')
      || !authorizer.group(''zaroz.dev'').resource(''units'').subresource(''status'').check(''patch'').allowed()'
    name: user
  matchConstraints:
    resourceRules:
    - apiGroups:
      - zaroz.dev
      apiVersions:
      - v1
      operations:
      - CREATE
      - UPDATE
      resources:
      - workloads
      - units
      - allocations
      scope: '*'
  validations:
  - expression: '!variables.text.matches(r''^(?:[^"]|"(?:[^"\\]|\\.)*")*?(?:[\[{](?:[^\[\]{}"]|"(?:[^"\\]|\\.)*")*){101}'')'
    message: user data is nested more than 100 levels deep
  - expression: request.kind.kind != 'Allocation' || oldObject == null || !dyn(object.spec).?userData.hasValue()
      || !dyn(object.spec).?userDataJSON.hasValue()
    message: 'userData and userDataJSON would both be set: remove the one that has
      the old roster'
  variables:
  - expression: dyn(object.spec).?userData.orValue(dyn(0))
    name: value
  - expression: 'type(variables.value) == list || type(variables.value) == map ? ''%s''.format([variables.value])
      : string(object.spec.?userDataJSON.orValue(''''))'
    name: text
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: zaroz-workload-pod
spec:
  matchConditions:
  - expression: oldObject == null || object.spec.template != oldObject.spec.template
      || object.spec.?volumeClaimTemplates != oldObject.spec.?volumeClaimTemplates
    name: edited
  matchConstraints:
    resourceRules:
    - apiGroups:
      - zaroz.dev
      apiVersions:
      - v1
      operations:
      - CREATE
      - UPDATE
      resources:
      - workloads
      scope: '*'
  validations:
  - expression: size(variables.faults) == 0
    messageExpression: '''spec.template: '' + variables.faults.join(''; '').replace(''\n'',
      '' '')'
  - expression: oldObject != null && object.spec.?volumeClaimTemplates == oldObject.spec.?volumeClaimTemplates
      || variables.claims.all(c, size(c.?spec.?accessModes.orValue([])) > 0 && c.spec.?resources.?requests.?storage.hasValue())
    message: 'spec.volumeClaimTemplates: each needs spec.accessModes and spec.resources.requests.storage'
  variables:
  - expression: dyn(object.spec.template.spec)
    name: pod
  - expression: variables.pod.containers + variables.pod.?initContainers.orValue([])
    name: containers
  - expression: dyn(object.spec).?volumeClaimTemplates.orValue([])
    name: claims
  - expression: variables.pod.?volumes.orValue([]).map(v, v.name)
    name: volumes
  - expression: variables.volumes + variables.claims.map(c, c.metadata.name) + ['zaroz']
    name: mountable
  - expression: '''[a-zA-Z0-9]([-_.a-zA-Z0-9]{0,61}[a-zA-Z0-9])?'''
    name: word
  - expression: '''^([a-z0-9]([-.a-z0-9]*[a-z0-9])?/)?'' + variables.word + ''$'''
    name: key
  - expression: |-
      (variables.containers.map(c, c.name) + variables.mountable).filter(name, !name.matches('^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$')).map(name,

        'the name "' + name + '" of a container or volume must have at most 63 lower-case letters, digits and dashes') +
      variables.containers.filter(c, !variables.containers.exists_one(other, other.name == c.name)).map(c,

        'two containers are named ' + c.name)
    name: names
  - expression: |-
      [dyn(object.spec.template).?metadata.?labels.orValue({}), variables.pod.?nodeSelector.orValue({})].map(labels,

        labels.filter(key, !key.matches(variables.key) || !labels[key].matches('^(' + variables.word + ')?$')).map(key,
          'the label "' + key + ': ' + labels[key] + '" is not valid: a key and a value have at most 63 letters, digits, dashes, dots and underscores')
      .join('; ')) + dyn(object.spec.template).?metadata.?annotations.orValue({}).filter(key, !key.lowerAscii().matches(variables.key)).map(key,

        'the name of the annotation "' + key + '" is not valid')
    name: metadata
  - expression: |-
      (variables.pod.?dnsPolicy.orValue('') in ['', 'ClusterFirst', 'ClusterFirstWithHostNet', 'Default', 'None'] ? [] :

        ['dnsPolicy must be ClusterFirst, ClusterFirstWithHostNet, Default or None']) +
      variables.pod.?tolerations.orValue([]).filter(t, !(t.?operator.orValue('') in ['', 'Equal', 'Exists', 'Lt', 'Gt']) ||

        !(t.?effect.orValue('') in ['', 'NoSchedule', 'PreferNoSchedule', 'NoExecute'])).map(t,
        'a toleration\'s operator is Equal or Exists, and its effect NoSchedule, PreferNoSchedule or NoExecute') +
      variables.containers.filter(c, c.?image.orValue('') == '' || c.image != c.image.trim()).map(c,

        'container ' + c.name + ' needs an image, with no blanks around it') +
      variables.containers.filter(c, !(c.?imagePullPolicy.orValue('') in ['', 'Always', 'IfNotPresent', 'Never'])).map(c,

        'container ' + c.name + ': imagePullPolicy must be Always, IfNotPresent or Never')
    name: settings
  - expression: |-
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
    name: ports
  - expression: |-
      variables.containers.map(c, c.?env.orValue([]).filter(e, !e.name.matches('^[ -<>-~]+$') || e.?value.orValue('') != '' && has(e.valueFrom)).map(e,

        'container ' + c.name + ', env "' + e.name + '": a variable has a name without =, and either value or valueFrom').join('; '))
    name: env
  - expression: |-
      variables.containers.map(c, c.?volumeMounts.orValue([]).filter(m, !(m.name in variables.mountable)).map(m,

        'container ' + c.name + ' mounts ' + m.name + ', which is neither among the volumes nor among spec.volumeClaimTemplates').join('; '))
    name: mounts
  - expression: |-
      variables.containers.map(c, [c.?resources.?requests.orValue({}), c.?resources.?limits.orValue({})].map(given, given.map(name,

        !name.matches('^(cpu|memory|ephemeral-storage|hugepages-.+|.+/.+)$') ?
          name + ' is no resource: use cpu, memory, ephemeral-storage, hugepages-SIZE, or a name with a domain' :
        type(given[name]) == list || type(given[name]) == map ||
          !string(given[name]).matches('^[+]?[0-9.]+([a-zA-Z]*|[eE][-+]?[0-9]{1,3})$') ?
          name + ' must be an amount from 0 on, such as 0.5, 500m or 2Gi' : ''
      ).filter(fault, fault != '').join('; ')).filter(fault, fault != '').map(fault, 'container ' + c.name + ', resources: ' + fault).join('; '))
    name: amounts
  - expression: |-
      variables.amounts.exists(fault, fault != '') ? [] : variables.containers.map(c, c.?resources.?requests.orValue({}).filter(name,

        name in c.resources.?limits.orValue({}) &&
        quantity(string(c.resources.requests[name])).isGreaterThan(quantity(string(c.resources.limits[name])))).map(name,
        'container ' + c.name + ', resources: the request for ' + name + ' is above its limit').join('; '))
    name: limits
  - expression: |-
      variables.containers.filter(c, [c.?startupProbe, c.?readinessProbe, c.?livenessProbe].exists(p, p.hasValue() &&

        ![p.?exec, p.?httpGet, p.?tcpSocket, p.?grpc].exists_one(handler, handler.hasValue()))).map(c,
        'container ' + c.name + ': a probe needs exactly one of exec, httpGet, tcpSocket and grpc') +
      variables.containers.filter(c, c.?livenessProbe.?successThreshold.orValue(1) > 1 || c.?startupProbe.?successThreshold.orValue(1) > 1).map(c,

        'container ' + c.name + ': successThreshold must be 1 in a liveness or startup probe')
    name: probes
  - expression: (variables.names + variables.metadata + variables.settings + variables.ports
      + variables.env + variables.mounts + variables.amounts + variables.limits +
      variables.probes).filter(fault, fault != '')
    name: faults
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: zaroz-workload-template
spec:
  matchConditions:
  - expression: oldObject == null || object.spec != oldObject.spec
    name: edited
  matchConstraints:
    resourceRules:
    - apiGroups:
      - zaroz.dev
      apiVersions:
      - v1
      operations:
      - CREATE
      - UPDATE
      resources:
      - workloads
      scope: '*'
  validations:
  - expression: size(variables.unknown) == 0
    messageExpression: '''spec.publicPorts: no container port in the template is named
      '' + variables.unknown[0]'
  - expression: object.spec.?portPolicy.orValue('') != 'passthrough' || size(variables.passthrough)
      > 0
    message: 'spec.portPolicy: passthrough applies to public ports, and spec.publicPorts
      names none'
  - expression: '!object.spec.template.?metadata.?annotations[?''zaroz.dev/port-policy''].hasValue()'
    message: 'spec.template.metadata.annotations[zaroz.dev/port-policy]: on a Workload,
      set spec.portPolicy instead'
  - expression: size(variables.probed) == 0
    messageExpression: '''spec.portPolicy: a probe connects to the passthrough port
      '' + variables.probed[0] + '', but the program listens on its public number,
      which the kubelet does not know: probe another port, or use an exec probe'''
  - expression: size(variables.redirected) == 0
    messageExpression: '''spec.portPolicy: the hostPort of the passthrough port ''
      + variables.redirected[0] + '' differs from its containerPort: make the two
      equal, or remove the hostPort'''
  - expression: variables.container == '' || variables.pod.containers.exists(c, c.name
      == variables.container)
    messageExpression: '''spec.template.metadata.annotations[zaroz.dev/container]:
      no container is named '' + variables.container'
  - expression: variables.pod.containers.all(c, c.?image.orValue('') != '')
    message: 'spec.template.spec.containers: each needs an image'
  variables:
  - expression: object.spec.template.spec
    name: pod
  - expression: variables.pod.containers + variables.pod.?initContainers.orValue([]).filter(c,
      c.?restartPolicy.orValue('') == 'Always')
    name: running
  - expression: 'object.spec.?portPolicy.orValue('''') == ''passthrough'' ? object.spec.?publicPorts.orValue([])
      : []'
    name: passthrough
  - expression: variables.passthrough.filter(name, variables.pod.?hostNetwork.orValue(false)
      || variables.pod.containers.exists(c, c.?ports.orValue([]).exists(p, p.?name.orValue('')
      == name && p.?hostPort.orValue(0) != 0 && p.?hostIP.orValue('') in ['', '0.0.0.0'])))
    name: onHostPort
  - expression: variables.passthrough.filter(name, variables.running.exists(owner,
      owner.?ports.orValue([]).exists(p, p.?name.orValue('') == name && !(name in
      variables.onHostPort) && variables.running.exists(c, [c.?startupProbe, c.?readinessProbe,
      c.?livenessProbe].exists(probe, [probe.?httpGet.?port, probe.?tcpSocket.?port,
      probe.?grpc.?port].exists(target, target.hasValue() && (string(target.value())
      == name || string(target.value()) == string(p.containerPort) && p.?protocol.orValue('TCP')
      == 'TCP')))))))
    name: probed
  - expression: variables.onHostPort.filter(name, variables.running.exists(c, c.?ports.orValue([]).exists(p,
      p.?name.orValue('') == name && p.?hostPort.orValue(0) != 0 && p.hostPort !=
      p.containerPort)))
    name: redirected
  - expression: object.spec.?publicPorts.orValue([]).filter(name, !variables.running.exists(c,
      c.?ports.orValue([]).exists(p, p.?name.orValue('') == name)))
    name: unknown
  - expression: object.spec.template.?metadata.?annotations[?'zaroz.dev/container'].orValue('')
    name: container
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: zaroz-agent-own-node
spec:
  policyName: zaroz-agent-own-node
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: zaroz-agent-own-offers
spec:
  policyName: zaroz-agent-own-offers
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: zaroz-allocation-end
spec:
  policyName: zaroz-allocation-end
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: zaroz-controller-fields
spec:
  policyName: zaroz-controller-fields
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: zaroz-controller-nodes
spec:
  policyName: zaroz-controller-nodes
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: zaroz-keep-crds
spec:
  policyName: zaroz-keep-crds
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: zaroz-max-replicas
spec:
  policyName: zaroz-max-replicas
  validationActions:
  - Warn
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: zaroz-one-user-data
spec:
  policyName: zaroz-one-user-data
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: zaroz-scale-to-zero
spec:
  paramRef:
    parameterNotFoundAction: Allow
    selector: {}
  policyName: zaroz-scale-to-zero
  validationActions:
  - Warn
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: zaroz-service-annotations
spec:
  policyName: zaroz-service-annotations
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: zaroz-service-selector
spec:
  policyName: zaroz-service-selector
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: zaroz-unit-mount
spec:
  policyName: zaroz-unit-mount
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: zaroz-unit-stopped
spec:
  policyName: zaroz-unit-stopped
  validationActions:
  - Warn
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: zaroz-user-data
spec:
  policyName: zaroz-user-data
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: zaroz-workload-pod
spec:
  policyName: zaroz-workload-pod
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: zaroz-workload-template
spec:
  policyName: zaroz-workload-template
  validationActions:
  - Deny
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  labels:
    app.kubernetes.io/name: zaroz-agent
  name: zaroz-agent
  namespace: zaroz-system
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: zaroz-agent
  template:
    metadata:
      annotations:
        cluster-autoscaler.kubernetes.io/enable-ds-eviction: "false"
        prometheus.io/port: "9747"
        prometheus.io/scrape: "true"
      labels:
        app.kubernetes.io/name: zaroz-agent
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: eks.amazonaws.com/compute-type
                operator: NotIn
                values:
                - fargate
              - key: type
                operator: NotIn
                values:
                - virtual-kubelet
      containers:
      - args:
        - agent
        - --kubelet-dir=/var/lib/kubelet
        env:
        - name: NODE_NAME
          valueFrom:
            fieldRef:
              fieldPath: spec.nodeName
        - name: NODE_IP
          valueFrom:
            fieldRef:
              fieldPath: status.hostIP
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: POD_NAME
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        - name: GOGC
          value: "30"
        - name: GOMAXPROCS
          value: "2"
        - name: GOMEMLIMIT
          value: 192MiB
        image: zaroz:dev
        imagePullPolicy: IfNotPresent
        name: agent
        resources:
          requests:
            cpu: 100m
            ephemeral-storage: 100Mi
            memory: 160Mi
        securityContext:
          privileged: true
          readOnlyRootFilesystem: true
          runAsUser: 0
        startupProbe:
          exec:
            command:
            - /zaroz
            - serving
          failureThreshold: 120
          periodSeconds: 1
          timeoutSeconds: 5
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /run/zaroz
          mountPropagation: Bidirectional
          name: run
        - mountPath: /sys/fs/bpf
          name: bpf
        - mountPath: /host/cgroup
          name: cgroup
          readOnly: true
        - mountPath: /var/lib/kubelet/pods
          mountPropagation: Bidirectional
          name: kubelet-pods
        - mountPath: /var/lib/kubelet/plugins_registry
          name: kubelet-plugins
      enableServiceLinks: false
      hostNetwork: true
      hostPID: true
      nodeSelector:
        kubernetes.io/os: linux
      priorityClassName: zaroz
      serviceAccountName: zaroz-agent
      terminationGracePeriodSeconds: 10
      tolerations:
      - operator: Exists
      volumes:
      - hostPath:
          path: /run/zaroz
          type: DirectoryOrCreate
        name: run
      - hostPath:
          path: /sys/fs/bpf
          type: Directory
        name: bpf
      - hostPath:
          path: /sys/fs/cgroup
          type: Directory
        name: cgroup
      - hostPath:
          path: /var/lib/kubelet/pods
          type: Directory
        name: kubelet-pods
      - hostPath:
          path: /var/lib/kubelet/plugins_registry
          type: Directory
        name: kubelet-plugins
  updateStrategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 0
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: zaroz-agents
spec:
  distinguisherMethod:
    type: ByNamespace
  matchingPrecedence: 1120
  priorityLevelConfiguration:
    name: zaroz-agents
  rules:
  - resourceRules:
    - apiGroups:
      - '*'
      clusterScope: true
      namespaces:
      - '*'
      resources:
      - '*'
      verbs:
      - '*'
    subjects:
    - kind: ServiceAccount
      serviceAccount:
        name: zaroz-agent
        namespace: zaroz-system
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: zaroz-controller
spec:
  distinguisherMethod:
    type: ByNamespace
  matchingPrecedence: 1120
  priorityLevelConfiguration:
    name: zaroz-controller
  rules:
  - resourceRules:
    - apiGroups:
      - '*'
      clusterScope: true
      namespaces:
      - '*'
      resources:
      - '*'
      verbs:
      - '*'
    subjects:
    - kind: ServiceAccount
      serviceAccount:
        name: zaroz-controller
        namespace: zaroz-system
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: zaroz-lease
spec:
  distinguisherMethod:
    type: ByNamespace
  matchingPrecedence: 1100
  priorityLevelConfiguration:
    name: leader-election
  rules:
  - resourceRules:
    - apiGroups:
      - coordination.k8s.io
      clusterScope: true
      namespaces:
      - '*'
      resources:
      - leases
      verbs:
      - '*'
    subjects:
    - kind: ServiceAccount
      serviceAccount:
        name: zaroz-controller
        namespace: zaroz-system
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: zaroz-watches
spec:
  distinguisherMethod:
    type: ByNamespace
  matchingPrecedence: 1110
  priorityLevelConfiguration:
    name: zaroz-watches
  rules:
  - resourceRules:
    - apiGroups:
      - '*'
      clusterScope: true
      namespaces:
      - '*'
      resources:
      - '*'
      verbs:
      - list
      - watch
    - apiGroups:
      - ""
      clusterScope: true
      namespaces:
      - '*'
      resources:
      - events
      verbs:
      - '*'
    subjects:
    - kind: ServiceAccount
      serviceAccount:
        name: zaroz-agent
        namespace: zaroz-system
    - kind: ServiceAccount
      serviceAccount:
        name: zaroz-controller
        namespace: zaroz-system
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: zaroz-agents
spec:
  limited:
    lendablePercent: 25
    limitResponse:
      queuing:
        handSize: 6
        queueLengthLimit: 200
        queues: 64
      type: Queue
    nominalConcurrencyShares: 20
  type: Limited
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: zaroz-controller
spec:
  limited:
    lendablePercent: 25
    limitResponse:
      queuing:
        handSize: 6
        queueLengthLimit: 200
        queues: 64
      type: Queue
    nominalConcurrencyShares: 20
  type: Limited
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: zaroz-watches
spec:
  limited:
    lendablePercent: 50
    limitResponse:
      queuing:
        handSize: 6
        queueLengthLimit: 200
        queues: 64
      type: Queue
    nominalConcurrencyShares: 15
  type: Limited
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata:
  name: zaroz.dev
spec:
  attachRequired: false
  fsGroupPolicy: None
  podInfoOnMount: true
  volumeLifecycleModes:
  - Ephemeral
