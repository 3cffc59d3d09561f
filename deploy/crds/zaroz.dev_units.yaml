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
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              allocation:
                properties:
                  id:
                    type: string
                  name:
                    type: string
                  podUID:
                    type: string
                  since:
                    format: date-time
                    pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$
                    type: string
                  token:
                    type: string
                  userData:
                    x-kubernetes-preserve-unknown-fields: true
                  userDataJSON:
                    maxLength: 65536
                    type: string
                required:
                - id
                - name
                - podUID
                - token
                type: object
              drain:
                properties:
                  failure:
                    type: string
                  forIdle:
                    type: boolean
                  if:
                    properties:
                      activity:
                        enum:
                        - idle
                        - busy
                        type: string
                      activitySince:
                        format: date-time
                        pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$
                        type: string
                    type: object
                  ifAllocation:
                    type: string
                  latest:
                    format: date-time
                    pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$
                    type: string
                  podUID:
                    type: string
                  reason:
                    enum:
                    - stop
                    - destroy
                    - replace
                    - scale_down
                    type: string
                  since:
                    format: date-time
                    pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$
                    type: string
                required:
                - podUID
                - reason
                type: object
              lastRun:
                properties:
                  at:
                    format: date-time
                    pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$
                    type: string
                  early:
                    type: boolean
                  message:
                    type: string
                  moved:
                    type: boolean
                  phase:
                    enum:
                    - Starting
                    - Running
                    - Draining
                    - Stopped
                    - Failed
                    type: string
                  podUID:
                    type: string
                  refused:
                    type: boolean
                required:
                - at
                - phase
                - podUID
                type: object
              node:
                type: string
              origin:
                default: request
                enum:
                - pod
                - pool
                - request
                type: string
                x-kubernetes-validations:
                - message: origin cannot be changed
                  rule: self == oldSelf
              released:
                type: string
              requestedAt:
                format: date-time
                pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$
                type: string
              restartAfter:
                type: string
              stopped:
                type: boolean
              userData:
                x-kubernetes-preserve-unknown-fields: true
              userDataJSON:
                maxLength: 65536
                type: string
              workload:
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
            properties:
              accepting:
                type: boolean
              activity:
                enum:
                - idle
                - busy
                type: string
              activitySince:
                format: date-time
                pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$
                type: string
              activitySource:
                enum:
                - signal
                - traffic
                type: string
              allocation:
                properties:
                  allocatedAt:
                    format: date-time
                    type: string
                  awaitedSince:
                    format: date-time
                    pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$
                    type: string
                  busy:
                    type: boolean
                  container:
                    type: string
                  generation:
                    format: int64
                    type: integer
                  id:
                    type: string
                  name:
                    type: string
                  reason:
                    enum:
                    - released
                    - exited
                    - failed
                    - no-show
                    - drained
                    - lost
                    type: string
                  since:
                    format: date-time
                    pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$
                    type: string
                  state:
                    enum:
                    - Accepted
                    - Declined
                    - Ended
                    type: string
                  token:
                    type: string
                  undelivered:
                    type: boolean
                required:
                - id
                - state
                - token
                type: object
              allocations:
                format: int64
                type: integer
              drainDeadline:
                format: date-time
                pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$
                type: string
              drainReason:
                enum:
                - stop
                - destroy
                - replace
                - scale_down
                type: string
              fault:
                type: string
              inSet:
                type: boolean
              message:
                type: string
              node:
                type: string
              passthrough:
                type: boolean
              phase:
                enum:
                - Starting
                - Running
                - Draining
                - Stopped
                - Failed
                type: string
              players:
                format: int32
                type: integer
              podUID:
                type: string
              portFault:
                type: string
              privateName:
                type: string
              publicEndpoints:
                items:
                  properties:
                    host:
                      type: string
                    name:
                      type: string
                    port:
                      format: int32
                      type: integer
                    protocol:
                      type: string
                  required:
                  - host
                  - name
                  - port
                  - protocol
                  type: object
                type: array
              quiet:
                type: boolean
              ready:
                type: boolean
              reason:
                type: string
              shutdown:
                type: boolean
              watchesAllocations:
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
    served: true
    storage: true
    subresources:
      status: {}
