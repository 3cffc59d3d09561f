---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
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
