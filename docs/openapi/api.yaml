openapi: 3.0.3
info:
  title: Zaroz API
  version: v1
  description: >-
    The API through which matchmakers allocate units (game server pods), and start and stop units by name.
    docs/api.md explains the calls, and docs/glossary.md the terms.
  license: {name: Apache-2.0}
servers:
- url: https://zaroz-api.zaroz-system.svc
security:
- kubernetes: []
paths:
  /v1/namespaces/{namespace}/workloads/{workload}/allocations:
    parameters:
    - $ref: "#/components/parameters/namespace"
    - $ref: "#/components/parameters/workload"
    post:
      operationId: allocate
      summary: Allocate a free unit. Repeating a request with the same id returns the same unit.
      parameters:
      - $ref: "#/components/parameters/wait"
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                id: {type: string, description: "The allocation's name: any text of up to 128 bytes except '.' and '..'. The default is a new UUID, so repeating a request without an id allocates a second unit."}
                key: {type: string, description: Allocate only the unit with this name.}
                selector:
                  description: 'Allocate only a unit with these labels. Write "map=harbor", {"map": "harbor"}, or matchLabels and matchExpressions.'
                  oneOf: [{type: string}, {type: object}]
                user_data: {$ref: "#/components/schemas/UserData"}
      responses:
        "200": {$ref: "#/components/responses/Allocation"}
        4XX: {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/Problem"}
  /v1/namespaces/{namespace}/allocations/{id}:
    parameters:
    - $ref: "#/components/parameters/namespace"
    - {name: id, in: path, required: true, schema: {type: string}}
    get:
      operationId: getAllocation
      summary: Look up an allocation. 202 means that it is still waiting for a unit.
      responses:
        "200": {$ref: "#/components/responses/Allocation"}
        "202": {$ref: "#/components/responses/Allocation"}
        4XX: {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/Problem"}
    delete:
      operationId: release
      summary: Release the unit, which can then be allocated again.
      responses:
        "204": {description: The unit is released.}
        4XX: {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/Problem"}
  /v1/namespaces/{namespace}/workloads/{workload}/units/{key}:
    parameters:
    - $ref: "#/components/parameters/namespace"
    - $ref: "#/components/parameters/workload"
    - $ref: "#/components/parameters/key"
    put:
      operationId: putUnit
      summary: Create or start the request unit with this key. 200 means that it is ready, and 202 that it is not.
      parameters:
      - $ref: "#/components/parameters/wait"
      requestBody:
        content:
          application/json:
            schema:
              type: object
              description: A field that you send replaces the unit's value. A field that you leave out keeps its value.
              additionalProperties: false
              properties:
                labels: {type: object, additionalProperties: {type: string}}
                user_data: {$ref: "#/components/schemas/UserData"}
      responses:
        "200": {$ref: "#/components/responses/Unit"}
        "202": {$ref: "#/components/responses/Unit"}
        4XX: {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/Problem"}
  /v1/namespaces/{namespace}/units/{key}:
    parameters:
    - $ref: "#/components/parameters/namespace"
    - $ref: "#/components/parameters/key"
    get:
      operationId: getUnit
      summary: Look up a unit.
      responses:
        "200": {$ref: "#/components/responses/Unit"}
        4XX: {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/Problem"}
    delete:
      operationId: destroyUnit
      summary: Drain a unit with the reason destroy, and then delete it and its volumes.
      responses:
        "202": {$ref: "#/components/responses/Unit"}
        4XX: {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/Problem"}
  /v1/namespaces/{namespace}/units/{key}/stop:
    parameters:
    - $ref: "#/components/parameters/namespace"
    - $ref: "#/components/parameters/key"
    post:
      operationId: stopUnit
      summary: Drain a unit with the reason stop. A request unit keeps its key, user data and volumes.
      responses:
        "202": {$ref: "#/components/responses/Unit"}
        4XX: {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/Problem"}
components:
  securitySchemes:
    kubernetes: {type: http, scheme: bearer, description: Any token that the Kubernetes API server accepts.}
  parameters:
    namespace: {name: namespace, in: path, required: true, schema: {type: string}}
    workload: {name: workload, in: path, required: true, schema: {type: string}}
    key: {name: key, in: path, required: true, schema: {type: string}}
    wait:
      name: wait
      in: query
      description: How many seconds to wait at most. A value over 60 is taken as 60.
      schema: {type: number, minimum: 0, default: 0}
  responses:
    Allocation:
      description: The allocation.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Allocation"}
    Unit:
      description: The unit.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/UnitState"}
    Problem:
      description: An error. 429 and 503 come with a Retry-After header.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Problem"}
  schemas:
    UserData:
      description: Any JSON value of up to 64 KiB and 100 levels of nesting. The unit reads it in user-data.json. Null means that there is none.
      nullable: true
    Allocation:
      type: object
      additionalProperties: false
      required: [id, allocated_at, generation, unit]
      properties:
        id: {type: string}
        allocated_at: {type: string, format: date-time, nullable: true}
        generation: {type: integer, format: int64, description: "How many allocations the unit has had, including this one."}
        unit:
          nullable: true
          allOf: [{$ref: "#/components/schemas/Unit"}]
    Unit:
      type: object
      description: The same as the unit's own unit.json.
      required: [key, labels, origin, workload, private_name, public_endpoints]
      properties:
        key: {type: string}
        labels: {type: object, additionalProperties: {type: string}}
        origin: {type: string, enum: [pod, pool, request]}
        workload: {type: string, nullable: true}
        private_name: {type: string, nullable: true}
        public_endpoints:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [name, protocol, host, port]
            properties:
              name: {type: string}
              protocol: {type: string, enum: [TCP, UDP]}
              host: {type: string}
              port: {type: integer}
    UnitState:
      allOf:
      - $ref: "#/components/schemas/Unit"
      - type: object
        required: [phase, message, ready, accepting, activity, allocation_id]
        properties:
          phase: {type: string, enum: [Starting, Running, Draining, Stopped, Failed]}
          message: {type: string, nullable: true, description: "Why the unit has no pod, or how its last pod ended."}
          ready: {type: boolean}
          accepting: {type: boolean}
          activity: {type: string, nullable: true, enum: [idle, busy, null]}
          allocation_id: {type: string, nullable: true}
    Problem:
      type: object
      additionalProperties: false
      required: [error, message]
      properties:
        error:
          type: string
          enum: [bad-request, unauthorized, forbidden, not-found, method-not-allowed, conflict, too-large, no-capacity, rate-limited, region-unreachable]
        message: {type: string}
