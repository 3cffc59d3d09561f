openapi: 3.0.3
info:
  title: Zaroz unit socket
  version: v1
  description: >-
    The API through which a game server sends signals and waits for changes. It is served over HTTP/1.1 on
    the Unix socket signal.sock in the unit's directory, and the host name is ignored. There is no
    authentication: whoever can reach the socket speaks for the unit. docs/contract.md explains the calls.
  license: {name: Apache-2.0}
servers:
- url: http://unit
paths:
  /ready:
    post:
      operationId: ready
      summary: Say that the server has loaded and can take players
      responses: &signal
        "204": {description: "The signal has taken effect on the node, and will survive a restart of the agent."}
        "400": {$ref: "#/components/responses/BadRequest"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/TooManyConnections"}
        "500": {$ref: "#/components/responses/NotApplied"}
  /accepting:
    post:
      operationId: accepting
      summary: Say whether the server wants new players. Connected players stay either way
      requestBody:
        description: Either true or false, with any content type. An empty body means true.
        content:
          "*/*":
            schema: {type: string, maxLength: 1024, example: "false"}
      responses: *signal
  /idle:
    post:
      operationId: idle
      summary: Say that nothing would be lost if the unit ended now
      responses: *signal
  /busy:
    post:
      operationId: busy
      summary: Say that a match is running
      responses: *signal
  /shutdown:
    post:
      operationId: shutdown
      summary: Say that the work is done, as if the program had exited with code 0
      responses: *signal
  /{name}:
    post:
      operationId: unknownSignal
      summary: Send a signal that this version of Zaroz does not know
      parameters:
      - {name: name, in: path, required: true, schema: {type: string}}
      responses:
        "202": {description: The signal is logged and ignored.}
        "429": {$ref: "#/components/responses/TooManyConnections"}
  /unit:
    get:
      operationId: getUnit
      summary: Read unit.json
      responses:
        "200":
          description: The unit's name, labels and addresses.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Unit"}
        "429": {$ref: "#/components/responses/TooManyConnections"}
  /user-data:
    get:
      operationId: getUserData
      summary: Read user-data.json, or wait until it changes
      parameters:
      - $ref: "#/components/parameters/wait"
      - name: If-None-Match
        in: header
        description: The ETag of the user data that the caller has. Without it, a wait is for a change from now on.
        schema: {type: string}
      responses:
        "200":
          description: Any JSON value of up to 64 KiB, or null.
          headers:
            ETag: {description: "It changes with the user data.", required: true, schema: {type: string}}
          content:
            application/json:
              schema: {nullable: true}
        "304": {description: "The wait has ended, and the user data is still what If-None-Match names."}
        "400": {$ref: "#/components/responses/BadRequest"}
        "429": {$ref: "#/components/responses/TooManyConnections"}
  /allocation:
    get:
      operationId: getAllocation
      summary: Wait until the unit is allocated
      parameters:
      - $ref: "#/components/parameters/wait"
      - name: after
        in: query
        description: Wait for an allocation whose generation is greater than this.
        schema: {type: integer, format: int64, minimum: 0}
      responses:
        "200":
          description: The allocation, or null if none came in time.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Allocation"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "429": {$ref: "#/components/responses/TooManyConnections"}
        "503": {$ref: "#/components/responses/RegionUnreachable"}
  /state:
    get:
      operationId: getState
      summary: Wait until the unit is draining
      parameters:
      - $ref: "#/components/parameters/wait"
      responses:
        "200":
          description: The content of state.json, as soon as the unit drains or the wait ends.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/State"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "429": {$ref: "#/components/responses/TooManyConnections"}
  /deadline:
    get:
      operationId: getDeadline
      summary: Read the latest time at which a draining unit gets SIGTERM
      responses:
        "200":
          description: The time, or null if the unit is not draining or its drain has no timeout.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Deadline"}
        "429": {$ref: "#/components/responses/TooManyConnections"}
components:
  parameters:
    wait:
      name: wait
      in: query
      description: How many seconds to wait at most. A value over 60 is taken as 60. An agent that is being replaced answers early.
      schema: {type: number, minimum: 0, default: 0}
  headers:
    Retry-After:
      description: How many seconds to wait before asking again.
      required: true
      schema: {type: integer}
  responses:
    BadRequest:
      description: "`bad-request`: the value or the query is malformed. Nothing has changed."
      content: &error
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    TooLarge:
      description: "`too-large`: the body is longer than 1,024 bytes."
      content: *error
    TooManyConnections:
      description: "`too-many-connections`: the unit already has 64 open connections."
      headers: &retry
        Retry-After: {$ref: "#/components/headers/Retry-After"}
      content: *error
    NotApplied:
      description: "`not-applied`: the agent could not apply the signal, or could not save it. It keeps trying, but send the signal again to be sure."
      content: *error
    RegionUnreachable:
      description: "`region-unreachable`: the unit is not allocated, and its node cannot reach the API server."
      headers: *retry
      content: *error
  schemas:
    Unit:
      type: object
      required: [key, labels, origin, workload, private_name, public_endpoints]
      properties:
        key: {type: string}
        labels: {type: object, additionalProperties: {type: string}}
        origin: {type: string, enum: [pod, pool, request]}
        workload: {type: string, nullable: true}
        private_name: {type: string, nullable: true}
        public_endpoints: {type: array, items: {$ref: "#/components/schemas/Endpoint"}}
    Endpoint:
      type: object
      required: [name, protocol, host, port]
      properties:
        name: {type: string}
        protocol: {type: string, enum: [TCP, UDP]}
        host: {type: string}
        port: {type: integer}
    Allocation:
      type: object
      nullable: true
      required: [id, allocated_at, generation]
      properties:
        id: {type: string}
        allocated_at: {type: string, format: date-time}
        generation: {type: integer, format: int64, minimum: 1}
    State:
      type: object
      required: [draining]
      properties:
        draining: {type: boolean}
        reason: {type: string, enum: [stop, destroy, replace, scale_down]}
    Deadline:
      type: object
      required: [deadline]
      properties:
        deadline: {type: string, format: date-time, nullable: true}
    Error:
      type: object
      required: [error, message]
      properties:
        error:
          type: string
          enum: [bad-request, not-found, method-not-allowed, too-large, too-many-connections, not-applied, region-unreachable]
        message: {type: string}
