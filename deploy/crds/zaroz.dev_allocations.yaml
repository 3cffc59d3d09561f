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
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              backfill:
                properties:
                  id:
                    maxLength: 64
                    minLength: 1
                    type: string
                  ifAccepting:
                    type: boolean
                  revision:
                    format: int64
                    minimum: 1
                    type: integer
                  userData:
                    x-kubernetes-preserve-unknown-fields: true
                  userDataJSON:
                    maxLength: 65536
                    type: string
                required:
                - id
                type: object
              candidate:
                properties:
                  node:
                    type: string
                  podUID:
                    type: string
                  restored:
                    type: boolean
                  since:
                    format: date-time
                    pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$
                    type: string
                  token:
                    type: string
                  unit:
                    type: string
                  version:
                    type: string
                required:
                - since
                - token
                - unit
                type: object
              expires:
                format: date-time
                pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$
                type: string
              id:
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
                type: boolean
                x-kubernetes-validations:
                - message: join cannot be changed
                  rule: self == oldSelf
              key:
                maxLength: 253
                type: string
                x-kubernetes-validations:
                - message: key cannot be changed
                  rule: self == oldSelf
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
                x-kubernetes-validations:
                - message: selector cannot be changed
                  rule: self == oldSelf
                - message: operator must be In, NotIn, Exists or DoesNotExist
                  rule: '!has(self.matchExpressions) || self.matchExpressions.all(e,
                    e.operator in [''In'', ''NotIn'', ''Exists'', ''DoesNotExist''])'
              selectors:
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
                    matchLabels:
                      additionalProperties:
                        type: string
                      type: object
                  type: object
                  x-kubernetes-map-type: atomic
                maxItems: 16
                type: array
                x-kubernetes-validations:
                - message: selectors cannot be changed
                  rule: self == oldSelf
              userData:
                x-kubernetes-preserve-unknown-fields: true
              userDataJSON:
                maxLength: 65536
                type: string
              workload:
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
            properties:
              allocatedAt:
                format: date-time
                type: string
              backfills:
                items:
                  properties:
                    id:
                      type: string
                    result:
                      enum:
                      - accepted
                      - full
                      - conflict
                      - invalid
                      type: string
                    revision:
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
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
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
                type: string
              end:
                properties:
                  exitCode:
                    format: int32
                    type: integer
                  reason:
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
                format: int64
                type: integer
              joined:
                type: string
              message:
                type: string
              observedUserData:
                type: string
              phase:
                enum:
                - Pending
                - Allocated
                - Joined
                - Ended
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
              revision:
                format: int64
                type: integer
              unit:
                type: string
              userDataJSON:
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
