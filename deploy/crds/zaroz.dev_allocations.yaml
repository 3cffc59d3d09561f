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
              candidate:
                properties:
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
                - version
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
            - message: 'id, key and selector cannot be changed: delete the Allocation
                and create another'
              rule: has(self.id) == has(oldSelf.id) && has(self.key) == has(oldSelf.key)
                && has(self.selector) == has(oldSelf.selector)
            - message: 'removing candidate would release the unit: use kubectl apply
                instead of replace, or delete the Allocation'
              rule: has(self.candidate) || !has(oldSelf.candidate)
          status:
            default:
              phase: Pending
            properties:
              allocatedAt:
                format: date-time
                type: string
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
              generation:
                format: int64
                type: integer
              message:
                type: string
              phase:
                enum:
                - Pending
                - Allocated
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
              unit:
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: 'metadata.name serves as the id, which has at most 128 bytes: shorten
            it, or set spec.id'
          rule: has(self.spec.id) || size(self.metadata.name) <= 128
    served: true
    storage: true
    subresources:
      status: {}
