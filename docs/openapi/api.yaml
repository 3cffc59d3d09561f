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
      summary: Allocate a free unit, or join a running match. Repeating a request with the same id returns the same unit.
      description: 200 means that the unit has its files. 202 comes only with until=busy, if the wait ends first. If the match ends before the answer, that is 503.
      parameters:
      - $ref: "#/components/parameters/wait"
      - $ref: "#/components/parameters/until"
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/AllocationRequest"}
      responses:
        "200": {$ref: "#/components/responses/AllocationAnswer"}
        "202": {$ref: "#/components/responses/AllocationAnswer"}
        4XX: {$ref: "#/components/responses/ProblemAnswer"}
        "503": {$ref: "#/components/responses/ProblemAnswer"}
  /v1/namespaces/{namespace}/allocations:
    parameters:
    - $ref: "#/components/parameters/namespace"
    get:
      operationId: listAllocations
      summary: List the running matches and the allocations that wait for a unit, without their user data.
      parameters:
      - $ref: "#/components/parameters/ofWorkload"
      - $ref: "#/components/parameters/withLabels"
      - $ref: "#/components/parameters/accepting"
      - $ref: "#/components/parameters/limit"
      - $ref: "#/components/parameters/continue"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/AllocationPage"}
        4XX: {$ref: "#/components/responses/ProblemAnswer"}
        "503": {$ref: "#/components/responses/ProblemAnswer"}
  /v1/namespaces/{namespace}/allocations/{id}/user-data:
    parameters:
    - $ref: "#/components/parameters/namespace"
    - $ref: "#/components/parameters/id"
    put:
      operationId: putUserData
      summary: Give a running match a new roster. 200 means that the unit's user-data.json has it.
      parameters:
      - name: if
        in: query
        description: With accepting, the node refuses with 409 full if the unit takes no new players.
        schema: {type: string, enum: [accepting]}
      - name: revision
        in: query
        description: The revision of the roster that this one is made from. If another has come since, the answer is 409 conflict.
        schema: {type: integer, format: int64, minimum: 1}
      - $ref: "#/components/parameters/wait"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/UserData"}
      responses:
        "200": {$ref: "#/components/responses/AllocationAnswer"}
        4XX: {$ref: "#/components/responses/ProblemAnswer"}
        "503": {$ref: "#/components/responses/ProblemAnswer"}
  /v1/namespaces/{namespace}/allocations/{id}:
    parameters:
    - $ref: "#/components/parameters/namespace"
    - $ref: "#/components/parameters/id"
    get:
      operationId: getAllocation
      summary: Look up an allocation and its roster. 202 means that it is still waiting for a unit, for its files, or for its busy.
      parameters:
      - $ref: "#/components/parameters/wait"
      - $ref: "#/components/parameters/until"
      responses:
        "200": {$ref: "#/components/responses/AllocationAnswer"}
        "202": {$ref: "#/components/responses/AllocationAnswer"}
        4XX: {$ref: "#/components/responses/ProblemAnswer"}
        "503": {$ref: "#/components/responses/ProblemAnswer"}
    delete:
      operationId: release
      summary: Release the unit, which can then be allocated again.
      responses:
        "204": {description: The unit is released.}
        4XX: {$ref: "#/components/responses/ProblemAnswer"}
        "503": {$ref: "#/components/responses/ProblemAnswer"}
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
        "200": {$ref: "#/components/responses/UnitAnswer"}
        "202": {$ref: "#/components/responses/UnitAnswer"}
        4XX: {$ref: "#/components/responses/ProblemAnswer"}
        "503": {$ref: "#/components/responses/ProblemAnswer"}
  /v1/namespaces/{namespace}/units:
    parameters:
    - $ref: "#/components/parameters/namespace"
    get:
      operationId: listUnits
      summary: List units.
      parameters:
      - $ref: "#/components/parameters/ofWorkload"
      - $ref: "#/components/parameters/withLabels"
      - $ref: "#/components/parameters/accepting"
      - $ref: "#/components/parameters/limit"
      - $ref: "#/components/parameters/continue"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/UnitPage"}
        4XX: {$ref: "#/components/responses/ProblemAnswer"}
        "503": {$ref: "#/components/responses/ProblemAnswer"}
  /v1/namespaces/{namespace}/units/{key}:
    parameters:
    - $ref: "#/components/parameters/namespace"
    - $ref: "#/components/parameters/key"
    get:
      operationId: getUnit
      summary: Look up a unit.
      responses:
        "200": {$ref: "#/components/responses/UnitAnswer"}
        4XX: {$ref: "#/components/responses/ProblemAnswer"}
        "503": {$ref: "#/components/responses/ProblemAnswer"}
    delete:
      operationId: destroyUnit
      summary: Drain a unit with the reason destroy, and then delete it and its volumes.
      responses:
        "202": {$ref: "#/components/responses/UnitAnswer"}
        4XX: {$ref: "#/components/responses/ProblemAnswer"}
        "503": {$ref: "#/components/responses/ProblemAnswer"}
  /v1/namespaces/{namespace}/units/{key}/stop:
    parameters:
    - $ref: "#/components/parameters/namespace"
    - $ref: "#/components/parameters/key"
    post:
      operationId: stopUnit
      summary: Drain a unit with the reason stop. A request unit keeps its key, user data and volumes.
      responses:
        "202": {$ref: "#/components/responses/UnitAnswer"}
        4XX: {$ref: "#/components/responses/ProblemAnswer"}
        "503": {$ref: "#/components/responses/ProblemAnswer"}
components:
  securitySchemes:
    kubernetes: {type: http, scheme: bearer, description: Any token that the Kubernetes API server accepts.}
  parameters:
    namespace: {name: namespace, in: path, required: true, schema: {type: string}}
    workload: {name: workload, in: path, required: true, schema: {type: string}}
    key: {name: key, in: path, required: true, schema: {type: string}}
    id: {name: id, in: path, required: true, schema: {type: string}}
    until:
      name: until
      in: query
      description: With busy, the answer is 200 only once the unit has been busy, and 202 if the wait ends first.
      schema: {type: string, enum: [busy]}
    ofWorkload: {name: workload, in: query, description: List only this workload's., schema: {type: string}}
    withLabels:
      name: selector
      in: query
      description: A label selector as kubectl takes it. For an allocation it is matched against its unit's labels and its own.
      schema: {type: string}
    accepting: {name: accepting, in: query, description: List only those whose field accepting has this value., schema: {type: boolean}}
    limit:
      name: limit
      in: query
      description: The most items on a page. A value over 1,000 is taken as 1,000.
      schema: {type: integer, minimum: 1, default: 100}
    continue: {name: continue, in: query, description: The value that came with the page before., schema: {type: string}}
    wait:
      name: wait
      in: query
      description: How many seconds to wait at most. A value over 60 is taken as 60.
      schema: {type: number, minimum: 0, default: 0}
  responses:
    AllocationAnswer:
      description: The allocation.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Allocation"}
    UnitAnswer:
      description: The unit.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/UnitState"}
    ProblemAnswer:
      description: An error. 429 and 503 come with a Retry-After header.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Problem"}
  schemas:
    UserData:
      description: Any JSON value of up to 64 KiB and 100 levels of nesting. The unit reads it in user-data.json. Null means that there is none.
      nullable: true
      x-omitempty: true # Otherwise a Go client sends null for a field that it has left unset.
    AllocationRequest:
      type: object
      additionalProperties: false
      properties:
        id: {type: string, description: "The allocation's name: any text of up to 128 bytes except '.' and '..'. The default is a new UUID, so repeating a request without an id allocates a second unit."}
        key: {type: string, description: Allocate only the unit with this name.}
        selector: {$ref: "#/components/schemas/Selector"}
        selectors:
          type: array
          description: In place of selector. They are tried in order, and an empty one matches any unit.
          maxItems: 16
          items: {$ref: "#/components/schemas/Selector"}
        join: {type: boolean, description: "Return a running match that fits and still accepts players, if there is one. The answer then has that match's id and roster."}
        user_data: {$ref: "#/components/schemas/UserData"}
    Selector:
      description: 'The labels that the unit must have. Write "map=harbor", {"map": "harbor"}, or matchLabels and matchExpressions.'
      oneOf:
      - type: string
      - $ref: "#/components/schemas/Labels"
      - $ref: "#/components/schemas/LabelSelector"
    Labels:
      type: object
      additionalProperties: {type: string}
    LabelSelector:
      type: object
      additionalProperties: false
      minProperties: 1
      properties:
        matchLabels: {$ref: "#/components/schemas/Labels"}
        matchExpressions:
          type: array
          items: {$ref: "#/components/schemas/LabelRequirement"}
    LabelRequirement:
      type: object
      additionalProperties: false
      required: [key, operator]
      properties:
        key: {type: string}
        operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist]}
        values: {type: array, items: {type: string}}
    Allocation:
      type: object
      additionalProperties: false
      required: [id, workload, allocated_at, generation, revision, unit]
      properties:
        id: {type: string}
        workload: {type: string}
        allocated_at: {type: string, format: date-time, nullable: true}
        generation: {type: integer, format: int64, description: "How many allocations the unit has had, including this one."}
        revision: {type: integer, format: int64, description: "The roster's. It starts at 1, and is 0 while there is no unit."}
        unit:
          nullable: true
          allOf: [{$ref: "#/components/schemas/Unit"}]
        joined: {type: boolean, description: "Only after a request with join: whether this match was already running."}
        accepting: {type: boolean, description: "Only in a list: whether the match takes new players."}
        user_data: {$ref: "#/components/schemas/UserData"}
    AllocationPage:
      type: object
      additionalProperties: false
      required: [items, continue]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Allocation"}}
        continue: {type: string, nullable: true, description: Null on the last page.}
    UnitPage:
      type: object
      additionalProperties: false
      required: [items, continue]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/UnitState"}}
        continue: {type: string, nullable: true, description: Null on the last page.}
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
          enum: [bad-request, unauthorized, forbidden, not-found, method-not-allowed, conflict, full, too-large, no-capacity, rate-limited, region-unreachable]
        reason:
          type: string
          description: Only with no-capacity. It says why no unit is free.
          enum: [in-use, max-replicas, starting, no-match, key-taken, nodes-not-answering]
        message: {type: string}
