openapi: 3.0.3
info:
  title: Parley
  version: "1"
  description: >-
    Parley's own routes. They read both stages, obey tokens and `hide`, mask secrets, and are
    gzipped on request. Times are Unix milliseconds, where 0 is no time.
    Answers may gain keys. A parameter that is unknown, or has two values
    and is no list, is a 400. So is an empty one, except `title` and `cursor`.
security:
  - bearer: []
  - basic: []
  - session: []
  - {}
paths:
  /api/v1/openapi.yaml:
    get:
      operationId: describe
      summary: This description
      security: []
      responses:
        "200":
          description: The OpenAPI file.
          content:
            application/yaml: {}
  /api/v1/me:
    get:
      operationId: getMe
      summary: The caller, and what the caller may do
      parameters:
        - $ref: "#/components/parameters/Reveal"
      responses:
        "200":
          description: It reads nothing from the store.
          content:
            application/json:
              schema:
                type: object
                required: [name, signed_in, can_read, has_people, masking, can_reveal]
                properties:
                  name: {type: string, description: "The token's or the person's, or `anonymous` if the service admits anyone."}
                  signed_in: {type: boolean, description: Whether a session's cookie gave the name.}
                  sign_in: {$ref: "#/components/schemas/SignIn"}
                  can_read: {type: boolean, description: False for a caller who may see only usage.}
                  scope: {type: string, description: "What the caller is limited to, if anything. It is for people to read."}
                  has_people: {type: boolean, description: Whether a people file names anyone.}
                  masking: {type: boolean, description: False under `--secrets off`.}
                  can_reveal: {type: boolean, description: Whether the caller may ask with `reveal=true`.}
                  push_url: {type: string, description: "Where senders reach ingest over HTTP, if `--push-url` says."}
                  push_grpc_addr: {type: string, description: "Where they reach it over gRPC, if `--push-grpc-addr` says."}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/services:
    get:
      operationId: listServices
      summary: The services and their instances
      parameters:
        - $ref: "#/components/parameters/Reveal"
      responses:
        "200":
          description: All are sorted by name.
          content:
            application/json:
              schema:
                type: object
                required: [services, people, projects]
                properties:
                  projects: {type: array, items: {type: string}, description: The projects of these senders.}
                  people:
                    description: Those of the people file who have one of these senders.
                    type: array
                    items:
                      type: object
                      required: [name]
                      properties:
                        name: {type: string}
                        team: {type: string}
                  services:
                    type: array
                    items:
                      type: object
                      required: [name, instances]
                      properties:
                        name: {type: string}
                        instances: {type: array, items: {type: string}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/conversations:
    get:
      operationId: listConversations
      summary: Conversations across services and senders, newest first
      description: >-
        One row for each sender and conversation, in its current state. `from`
        and `to` keep the conversations whose life overlaps that range.
      parameters:
        - $ref: "#/components/parameters/Reveal"
        - $ref: "#/components/parameters/ServiceFilter"
        - $ref: "#/components/parameters/Instance"
        - $ref: "#/components/parameters/Person"
        - $ref: "#/components/parameters/Team"
        - $ref: "#/components/parameters/Project"
        - $ref: "#/components/parameters/ConversationFilter"
        - {name: idPrefix, in: query, description: Only the conversations whose id begins with this., schema: {type: string}}
        - name: title
          in: query
          description: A plain substring of the title or the id, in any case. Of a titled conversation's id, it takes 8 bytes or the whole.
          schema: {type: string}
        - $ref: "#/components/parameters/From"
        - $ref: "#/components/parameters/To"
        - $ref: "#/components/parameters/Timezone"
        - $ref: "#/components/parameters/TZ"
        - name: stage
          in: query
          schema: {$ref: "#/components/schemas/Stage"}
        - name: limit
          in: query
          schema: {type: integer, minimum: 1, maximum: 1000, default: 100}
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                required: [conversations, next_cursor]
                properties:
                  conversations: {type: array, items: {$ref: "#/components/schemas/Conversation"}}
                  behind: {type: boolean, description: "True if `project` is given and selected files are not yet indexed, so that rows may be missing or have no project yet."}
                  hint: {$ref: "#/components/schemas/Hint"}
                  next_cursor: {type: string, nullable: true}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/conversations/{conversation}/view:
    get:
      operationId: getView
      summary: The whole asz.view document
      description: The same as SkyWalking's view route, but from either stage. An `Accept` that contains `yaml` gives YAML.
      parameters:
        - $ref: "#/components/parameters/Reveal"
        - $ref: "#/components/parameters/Conversation"
        - $ref: "#/components/parameters/Service"
        - $ref: "#/components/parameters/Instance"
      responses:
        "200":
          description: An asz.view 1.0 document.
          content:
            application/vnd.skywalking.asz.view+json: {}
            application/vnd.skywalking.asz.view+yaml: {}
        "304": {$ref: "#/components/responses/NotModified"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/conversations/{conversation}/outline:
    get:
      operationId: getOutline
      summary: The document without its steps
      parameters:
        - $ref: "#/components/parameters/Reveal"
        - $ref: "#/components/parameters/Conversation"
        - $ref: "#/components/parameters/Service"
        - $ref: "#/components/parameters/Instance"
        - name: offset
          in: query
          description: How many talks to pass over.
          schema: {type: integer, minimum: 0, maximum: 2147483647, default: 0}
        - name: limit
          in: query
          description: How many talks to give. Without it, all.
          schema: {type: integer, minimum: 1, maximum: 2147483647}
      responses:
        "200":
          description: Each key but `problems`, `expired` and `page` is as in the document, and no node has `children`.
          content:
            application/json:
              schema:
                type: object
                required: [conversation, sessions, head, summary, problems, streams, segments, talks, loose, workspace_changes, page]
                properties:
                  conversation: {type: string}
                  sessions: {type: array, items: {type: string}}
                  head:
                    type: object
                    required: [round, digest]
                    properties:
                      round: {type: integer, format: int64}
                      digest: {type: string}
                  summary:
                    type: object
                    required: [title, state, problems, talks, steps]
                    additionalProperties: true
                    properties:
                      title: {type: string}
                      state: {type: string, enum: [verified, incomplete, mismatch]}
                      problems: {type: array, items: {type: string}}
                      talks: {type: integer}
                      steps: {type: integer}
                  problems: {type: array, items: {type: string}, description: "Each fault once, for people to read, without what retention removed."}
                  expired: {$ref: "#/components/schemas/Expired"}
                  streams: {$ref: "#/components/schemas/Entries"}
                  segments: {$ref: "#/components/schemas/Entries"}
                  talks: {type: array, items: {$ref: "#/components/schemas/Node"}}
                  loose: {type: array, items: {$ref: "#/components/schemas/Node"}}
                  workspace_changes:
                    description: The changes that have no step.
                    allOf: [{$ref: "#/components/schemas/Entries"}]
                  page:
                    type: object
                    required: [offset, total]
                    properties:
                      offset: {type: integer}
                      total: {type: integer}
        "304": {$ref: "#/components/responses/NotModified"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/conversations/{conversation}/talk:
    get:
      operationId: getTalk
      summary: The talk or loose tree that holds a node
      description: >-
        Name the node by `id`, by the `seq` and `row` of a record that it
        stands on, or by a time. A tree of more than `limit` nodes is paged in depth-first
        order, and each page holds its nodes with their ancestors.
      parameters:
        - $ref: "#/components/parameters/Reveal"
        - $ref: "#/components/parameters/Conversation"
        - $ref: "#/components/parameters/Service"
        - $ref: "#/components/parameters/Instance"
        - {name: id, in: query, schema: {type: string}}
        - {name: seq, in: query, schema: {type: integer, format: int64, minimum: 1}}
        - {name: row, in: query, schema: {type: integer, format: int64, minimum: 1}}
        - name: at
          in: query
          description: >-
            Names the first step at or after this time in any stream, or else the last step.
            It takes the forms of `from`, and is in UTC unless it has an offset.
          schema: {type: string}
        - name: offset
          in: query
          description: The page's first node. Without it, the page that holds the node asked for.
          schema: {type: integer, minimum: 0, maximum: 2147483647}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 2147483647, default: 2000}}
      responses:
        "200":
          description: The tree, with the changes and executions of the steps in it.
          content:
            application/json:
              schema:
                type: object
                required: [node, index, talk, workspace_changes, tool_executions, page]
                properties:
                  node: {type: string, description: The id of the node that was found.}
                  index: {type: integer, description: "The tree's place in `talks`, or -1 for a loose one."}
                  talk: {$ref: "#/components/schemas/Node"}
                  workspace_changes: {$ref: "#/components/schemas/Entries"}
                  tool_executions: {$ref: "#/components/schemas/Entries"}
                  page:
                    type: object
                    required: [offset, limit, total, next]
                    properties:
                      offset: {type: integer}
                      limit: {type: integer}
                      total: {type: integer}
                      next: {type: integer, nullable: true}
        "304": {$ref: "#/components/responses/NotModified"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/conversations/{conversation}/steps:
    get:
      operationId: getSteps
      summary: Steps whole, from their records
      description: >-
        With `id`, or `seq` and `row`, one step after the instruction and the reasoning that
        led to it. With `talk`, a talk. With none of them, the conversation. A subagent's steps
        follow the step that started it. A page may end inside a step, or inside one of its texts.
      parameters:
        - $ref: "#/components/parameters/Reveal"
        - $ref: "#/components/parameters/Conversation"
        - $ref: "#/components/parameters/Service"
        - $ref: "#/components/parameters/Instance"
        - {name: id, in: query, description: "A step, a model call or a talk. `tool/` and `call/` may be left out.", schema: {type: string}}
        - $ref: "#/components/parameters/Session"
        - {name: seq, in: query, schema: {type: integer, format: int64, minimum: 1}}
        - {name: row, in: query, description: "With `seq`, a record. If no step stands on it, the answer is the record itself.", schema: {type: integer, format: int64, minimum: 1}}
        - $ref: "#/components/parameters/WholeTalk"
        - name: maxBytes
          in: query
          description: About the most that a page's steps hold. Each counts as its texts and 200 bytes.
          schema: {type: integer, minimum: 1000, maximum: 16777216, default: 1048576}
        - name: clip
          in: query
          description: Cuts each text at this many bytes, and says so. No later page has the rest.
          schema: {type: integer, minimum: 1, maximum: 2147483647}
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: One page of steps, and the state of the conversation that they come from.
          content:
            application/json:
              schema:
                type: object
                required: [service, conversation, session, title, senders, state, round, digest, steps, next_cursor]
                properties:
                  service: {type: string}
                  conversation: {type: string}
                  session: {type: string}
                  title: {type: string}
                  senders:
                    type: array
                    items:
                      type: object
                      required: [instance, person]
                      properties:
                        instance: {type: string}
                        person: {type: string}
                        team: {type: string}
                  state: {type: string, enum: [verified, incomplete, mismatch, beginning expired]}
                  problems: {type: array, items: {type: string}}
                  expired: {$ref: "#/components/schemas/Expired"}
                  round: {type: integer, format: int64}
                  digest: {type: string, description: The commit digest of that round.}
                  steps: {type: array, items: {$ref: "#/components/schemas/Step"}}
                  next_cursor: {type: string, nullable: true}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/conversations/{conversation}/markdown:
    get:
      operationId: getMarkdown
      summary: A report of a conversation or a talk, in Markdown
      description: Each text is whole up to 1 MiB, and stands in a fenced block.
      parameters:
        - $ref: "#/components/parameters/Reveal"
        - $ref: "#/components/parameters/Conversation"
        - $ref: "#/components/parameters/Service"
        - $ref: "#/components/parameters/Instance"
        - $ref: "#/components/parameters/WholeTalk"
        - {name: timezone, in: query, description: "The zone of its times, such as Europe/Berlin. Without it, UTC.", schema: {type: string}}
      responses:
        "200":
          description: The steps, after the person, the times, the verification state and the digest.
          content:
            text/markdown:
              schema: {type: string}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/tool-uses:
    get:
      operationId: findToolUse
      summary: The conversations that hold a tool call
      parameters:
        - $ref: "#/components/parameters/Reveal"
        - {name: toolUse, in: query, required: true, description: "The tool-use id, or the id of its step.", schema: {type: string}}
        - {name: service, in: query, schema: {type: string}}
        - $ref: "#/components/parameters/Instance"
      responses:
        "200":
          description: Up to 100 places, newest first. A forked session repeats its parent's calls.
          content:
            application/json:
              schema:
                type: object
                required: [places, behind]
                properties:
                  places:
                    type: array
                    items:
                      type: object
                      required: [service, instance, conversation, session, seq, row]
                      properties:
                        service: {type: string}
                        instance: {type: string}
                        conversation: {type: string}
                        session: {type: string}
                        seq: {type: integer, format: int64}
                        row: {type: integer, format: int64}
                  behind: {type: boolean, description: Selected files are stored but not yet indexed.}
                  problems: {type: array, items: {type: string}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/conversations/{conversation}/records/{seq}/{row}:
    get:
      operationId: getRecord
      summary: One whole record, unclipped
      description: The record need not be in a round yet.
      parameters:
        - $ref: "#/components/parameters/Reveal"
        - $ref: "#/components/parameters/Conversation"
        - $ref: "#/components/parameters/Seq"
        - $ref: "#/components/parameters/Row"
        - $ref: "#/components/parameters/Service"
        - $ref: "#/components/parameters/Instance"
        - $ref: "#/components/parameters/Session"
      responses:
        "200":
          description: Its line as stored, or as `hide` rewrites it.
          content:
            application/json:
              schema: {type: object, additionalProperties: true}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/conversations/{conversation}/excerpts/{seq}/{row}:
    get:
      operationId: getExcerpt
      summary: Where some words stand in one record
      parameters:
        - $ref: "#/components/parameters/Reveal"
        - $ref: "#/components/parameters/Conversation"
        - $ref: "#/components/parameters/Seq"
        - $ref: "#/components/parameters/Row"
        - $ref: "#/components/parameters/Service"
        - $ref: "#/components/parameters/Instance"
        - $ref: "#/components/parameters/Session"
        - {name: q, in: query, required: true, description: Words as search takes them., schema: {type: string}}
      responses:
        "200":
          description: The snippet that a search gives for the record. It is empty if the record does not match.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Excerpt"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/conversations/{conversation}/bodies/{seq}/{row}:
    get:
      operationId: getBody
      summary: A provider body, rebuilt and checked against its digest
      description: >-
        A call's `provider_bodies` gives the positions. A body that cannot be
        rebuilt is a 404, and one that `hide` cannot mask is a 403.
      parameters:
        - $ref: "#/components/parameters/Reveal"
        - $ref: "#/components/parameters/Conversation"
        - $ref: "#/components/parameters/Seq"
        - $ref: "#/components/parameters/Row"
        - $ref: "#/components/parameters/Service"
        - $ref: "#/components/parameters/Instance"
        - $ref: "#/components/parameters/Session"
      responses:
        "200":
          description: The exact bytes that the provider was sent, or answered.
          headers:
            Parley-Withheld:
              description: The hidden names, present only when they changed the body.
              schema: {type: string}
          content:
            application/json: {}
            application/octet-stream: {}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/conversations/{conversation}/bodies/{seq}/{row}/thread:
    get:
      operationId: getThread
      summary: The calls that a request continues
      description: >-
        A request with `thread.previous_message_id` or `previous_response_id` holds only
        what is new. The model also saw the prompt and the reply of the call that it names,
        which may continue another. The position is that of the request, as for its body.
      parameters:
        - $ref: "#/components/parameters/Reveal"
        - $ref: "#/components/parameters/Conversation"
        - $ref: "#/components/parameters/Seq"
        - $ref: "#/components/parameters/Row"
        - $ref: "#/components/parameters/Service"
        - $ref: "#/components/parameters/Instance"
      responses:
        "200":
          description: >-
            The calls, the latest first, and none for a body that continues nothing. Unless the
            last one began the thread, its request is `missing`.
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  required: [id, at, request, response]
                  properties:
                    id: {type: string, description: "The provider's id, by which the next request names the call."}
                    step: {type: string, description: "The id of its node, if the conversation has one."}
                    at: {$ref: "#/components/schemas/Time"}
                    request: {$ref: "#/components/schemas/EarlierBody"}
                    response: {$ref: "#/components/schemas/EarlierBody"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/conversations/{conversation}/verification:
    get:
      operationId: verifyConversation
      summary: Check the chain and every provider body
      description: It reads every file from the store, also under `hide`. Damage is a 200 with problems.
      parameters:
        - $ref: "#/components/parameters/Reveal"
        - $ref: "#/components/parameters/Conversation"
        - $ref: "#/components/parameters/Service"
        - $ref: "#/components/parameters/Instance"
      responses:
        "200":
          description: What was checked, and what is wrong with it.
          content:
            application/json:
              schema:
                type: object
                required: [rounds, data_files, provider_bodies, problems, problem_count]
                properties:
                  rounds: {$ref: "#/components/schemas/Count"}
                  data_files: {$ref: "#/components/schemas/Count"}
                  provider_bodies: {$ref: "#/components/schemas/Count"}
                  problems: {type: array, maxItems: 1000, items: {type: string}}
                  problem_count: {$ref: "#/components/schemas/Count"}
                  expired: {$ref: "#/components/schemas/Expired"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/senders:
    get:
      operationId: listSenders
      summary: What became of all that each sender has pushed
      parameters:
        - $ref: "#/components/parameters/Reveal"
        - $ref: "#/components/parameters/ServiceFilter"
        - $ref: "#/components/parameters/Instance"
        - $ref: "#/components/parameters/Person"
        - $ref: "#/components/parameters/Team"
      responses:
        "200":
          description: By service and instance. Each inner list holds the latest of what its count counts.
          content:
            application/json:
              schema:
                type: object
                required: [senders]
                properties:
                  hint: {$ref: "#/components/schemas/Hint"}
                  unlisted: {type: integer, description: "How many names are left out, under which only callers without a valid token came. The latest 20 are listed."}
                  senders:
                    type: array
                    items:
                      type: object
                      required:
                        [service, instance, person, last_arrival, version, conversations, sessions, data_files, rounds, bytes,
                         sessions_without_round_count, sessions_without_round, rejection_count, rejections]
                      properties:
                        service: {type: string}
                        instance: {type: string}
                        person: {$ref: "#/components/schemas/Person"}
                        team: {$ref: "#/components/schemas/Team"}
                        last_arrival: {$ref: "#/components/schemas/Time"}
                        quiet_hours: {type: integer, description: "Whole hours since the last arrival. Absent within the first hour, or if nothing has arrived."}
                        version: {type: string, description: The Sessionizer's version at the last arrival.}
                        conversations: {$ref: "#/components/schemas/Count"}
                        sessions: {$ref: "#/components/schemas/Count"}
                        data_files: {$ref: "#/components/schemas/Count"}
                        rounds: {$ref: "#/components/schemas/Count"}
                        bytes: {$ref: "#/components/schemas/Count"}
                        sessions_without_round_count: {$ref: "#/components/schemas/Count"}
                        sessions_without_round:
                          type: array
                          maxItems: 20
                          items:
                            type: object
                            required: [session, data_files, last_arrival]
                            properties:
                              session: {type: string}
                              data_files: {$ref: "#/components/schemas/Count"}
                              last_arrival: {$ref: "#/components/schemas/Time"}
                        refusals:
                          type: array
                          description: >-
                            The latest refused push of each reason in the last 7 days, newest first. Absent if there is none.
                            Those whose sender is not known are under an empty service and instance.
                          items:
                            type: object
                            required: [reason, detail, verified, arrived]
                            properties:
                              reason: {type: string, enum: [unauthenticated, forbidden, too_large, malformed, unsupported]}
                              detail: {type: string}
                              verified: {type: boolean, description: "False if no token vouched for the sender's name, so that anyone may have given it."}
                              arrived: {$ref: "#/components/schemas/Time"}
                        rejection_count: {$ref: "#/components/schemas/Count"}
                        rejections:
                          type: array
                          maxItems: 20
                          items:
                            type: object
                            required: [file, reason, detail, arrived]
                            properties:
                              file: {type: string}
                              reason: {type: string}
                              detail: {type: string}
                              arrived: {$ref: "#/components/schemas/Time"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/export:
    get:
      operationId: export
      summary: The stored bytes of a conversation, a sender or a service
      description: >-
        It is not bound by `viewRequestTimeout`, and is a 403 under `hide`. Without
        `conversation` it includes the sessions that have no round.
      parameters:
        - $ref: "#/components/parameters/Reveal"
        - $ref: "#/components/parameters/Service"
        - $ref: "#/components/parameters/Instance"
        - $ref: "#/components/parameters/ConversationFilter"
        - name: copies
          in: query
          description: With `all`, each file is followed by those that `other_copies` would name.
          schema: {type: string, enum: [first, all], default: first}
      responses:
        "200":
          description: >-
            For each file, a line of JSON with `instance`, `file`, `format`, `owner`,
            `number`, `bytes` and `digest`; then exactly `bytes` bytes; then a newline
            if the file has bytes and does not end in one. The line gains
            `other_copies`, a list of digests, when other files have that number, and
            `error`, with no bytes, when the stored file is corrupt. A file of a format
            that Parley does not read has the `number` 0, a `format_version` and any
            `kind`. The last line is `{"end":true,"files":N}`, with a `hint` if a name
            matches nothing. An answer without it was cut short.
          content:
            application/vnd.parley.export+ndjson: {}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/conversations/{conversation}/usage:
    get:
      operationId: getCalls
      summary: The tokens and estimated cost of each model call
      parameters:
        - $ref: "#/components/parameters/Reveal"
        - $ref: "#/components/parameters/Conversation"
        - $ref: "#/components/parameters/Service"
        - $ref: "#/components/parameters/Instance"
        - $ref: "#/components/parameters/Session"
        - {name: fromSeq, in: query, description: The least `seq` to give., schema: {type: integer, format: int64, minimum: 1}}
        - {name: toSeq, in: query, description: The greatest `seq` to give., schema: {type: integer, format: int64, minimum: 1}}
        - {name: talk, in: query, description: "Gives only the calls of this talk or loose tree, or all for `*`, each with its `talk` and `step`.", schema: {type: string}}
      responses:
        "200":
          description: The calls by position, and the total of those that are not counted elsewhere.
          content:
            application/json:
              schema:
                type: object
                required: [calls, total, behind, prices]
                properties:
                  calls: {type: array, items: {$ref: "#/components/schemas/Call"}}
                  prices: {$ref: "#/components/schemas/Prices"}
                  total: {$ref: "#/components/schemas/Bill"}
                  behind: {$ref: "#/components/schemas/Behind"}
                  problems: {$ref: "#/components/schemas/LeftOut"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/range:
    get:
      operationId: readRange
      summary: How the other routes read `from` and `to`
      parameters:
        - $ref: "#/components/parameters/Reveal"
        - $ref: "#/components/parameters/From"
        - $ref: "#/components/parameters/To"
        - $ref: "#/components/parameters/Timezone"
        - $ref: "#/components/parameters/TZ"
      responses:
        "200":
          description: The first and the last millisecond, or null for an end that was not given.
          content:
            application/json:
              schema:
                type: object
                required: [from, to]
                properties:
                  from: {type: integer, format: int64, nullable: true}
                  to: {type: integer, format: int64, nullable: true}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/search:
    get:
      operationId: search
      summary: The records and titles that hold some words, newest first
      parameters:
        - $ref: "#/components/parameters/Reveal"
        - name: q
          in: query
          description: >-
            Words that must all occur, in any case and with any accents. One of 3 characters or more also matches the
            beginning of a word or of a part of an identifier. Double quotes ask for exactly those words, side by side,
            and all else is text. At most 64 words and phrases, and 4,096 tokens. It may be left out if a filter is given.
          schema: {type: string}
        - $ref: "#/components/parameters/ServiceFilter"
        - $ref: "#/components/parameters/Instance"
        - $ref: "#/components/parameters/Person"
        - $ref: "#/components/parameters/Team"
        - $ref: "#/components/parameters/Conversations"
        - $ref: "#/components/parameters/Project"
        - $ref: "#/components/parameters/From"
        - $ref: "#/components/parameters/To"
        - $ref: "#/components/parameters/Timezone"
        - $ref: "#/components/parameters/TZ"
        - {name: tool, in: query, description: "Search only the calls, results and changes of the tool of this name, in any case.", schema: {type: string}}
        - {name: kind, in: query, description: Search only this kind of text., schema: {$ref: "#/components/schemas/Kind"}}
        - {name: failed, in: query, description: "Search only the tool uses that failed. Without `q` and `kind`, each is one hit: its result.", schema: {type: boolean}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: One page, with one hit for each record.
          content:
            application/json:
              schema:
                type: object
                required: [hits, next_cursor, behind]
                properties:
                  hint: {$ref: "#/components/schemas/Hint"}
                  not_searched: {type: string, description: "In an empty answer, what no search covers."}
                  hits: {type: array, items: {$ref: "#/components/schemas/Hit"}}
                  next_cursor: {type: string, nullable: true}
                  behind: {$ref: "#/components/schemas/Behind"}
                  problems: {$ref: "#/components/schemas/LeftOut"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/tools:
    get:
      operationId: listTools
      summary: The names of the tools in the newest 1,000 records of calls
      parameters:
        - $ref: "#/components/parameters/Reveal"
        - $ref: "#/components/parameters/ServiceFilter"
        - $ref: "#/components/parameters/Instance"
        - $ref: "#/components/parameters/Person"
        - $ref: "#/components/parameters/Team"
        - $ref: "#/components/parameters/Conversations"
        - $ref: "#/components/parameters/Project"
      responses:
        "200":
          description: Suggestions for `tool`, sorted.
          content:
            application/json:
              schema:
                type: object
                required: [tools]
                properties:
                  tools: {type: array, items: {type: string}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/history:
    get:
      operationId: getHistory
      summary: The calls that changed a file or a directory, newest first
      parameters:
        - $ref: "#/components/parameters/Reveal"
        - name: path
          in: query
          required: true
          description: A file or a directory, whole or by its last names. At most 4,096 bytes and 100 segments.
          schema: {type: string}
        - $ref: "#/components/parameters/ServiceFilter"
        - $ref: "#/components/parameters/Instance"
        - $ref: "#/components/parameters/Person"
        - $ref: "#/components/parameters/Team"
        - $ref: "#/components/parameters/Conversations"
        - $ref: "#/components/parameters/Project"
        - $ref: "#/components/parameters/From"
        - $ref: "#/components/parameters/To"
        - $ref: "#/components/parameters/Timezone"
        - $ref: "#/components/parameters/TZ"
        - {name: tool, in: query, description: "Only the calls of the tool of this name, in any case.", schema: {type: string}}
        - name: operation
          in: query
          description: Only the calls that did this to a matching file.
          schema: {type: string, enum: [create, modify, delete, type_change, write, move, unknown]}
        - {name: failed, in: query, description: "Only the calls that failed, of which edits are otherwise left out.", schema: {type: boolean}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: One page, with one change for each call. Shell changes are recorded only with the sender's plugin.
          content:
            application/json:
              schema:
                type: object
                required: [changes, next_cursor, behind, note]
                properties:
                  changes: {type: array, items: {$ref: "#/components/schemas/Change"}}
                  next_cursor: {type: string, nullable: true}
                  behind: {$ref: "#/components/schemas/Behind"}
                  note: {type: string, description: What no history can hold.}
                  problems: {$ref: "#/components/schemas/LeftOut"}
                  hint: {$ref: "#/components/schemas/Hint"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/secrets:
    get:
      operationId: listSecrets
      summary: The keys that were found, by fingerprint and never by value
      description: Times, conversations and places are those among what the parameters select.
      parameters:
        - $ref: "#/components/parameters/Reveal"
        - $ref: "#/components/parameters/ServiceFilter"
        - $ref: "#/components/parameters/Instance"
        - $ref: "#/components/parameters/Person"
        - $ref: "#/components/parameters/Team"
        - $ref: "#/components/parameters/Conversations"
        - $ref: "#/components/parameters/Project"
        - $ref: "#/components/parameters/From"
        - $ref: "#/components/parameters/To"
        - $ref: "#/components/parameters/Timezone"
        - $ref: "#/components/parameters/TZ"
        - {name: rule, in: query, description: Only the keys that the rule with exactly this name found., schema: {type: string}}
        - {name: fingerprint, in: query, description: "The beginning of a fingerprint, such as the four digits of a marker.", schema: {type: string}}
      responses:
        "200":
          description: One entry for each distinct key, with the latest `last_time` first.
          content:
            application/json:
              schema:
                type: object
                required: [secrets, behind]
                properties:
                  hint: {$ref: "#/components/schemas/Hint"}
                  secrets: {type: array, items: {$ref: "#/components/schemas/Secret"}}
                  behind: {$ref: "#/components/schemas/Behind"}
                  problems: {$ref: "#/components/schemas/LeftOut"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/usage:
    get:
      operationId: getUsage
      summary: Tokens and estimated cost, in groups
      parameters:
        - $ref: "#/components/parameters/Reveal"
        - name: groupBy
          in: query
          description: One or more of `conversation`, `person`, `team`, `project`, `service`, `instance`, `model`, `day` and `month`, separated by commas.
          schema: {type: string, default: conversation}
        - $ref: "#/components/parameters/ServiceFilter"
        - $ref: "#/components/parameters/Instance"
        - $ref: "#/components/parameters/Person"
        - $ref: "#/components/parameters/Team"
        - $ref: "#/components/parameters/Conversations"
        - $ref: "#/components/parameters/Project"
        - $ref: "#/components/parameters/From"
        - $ref: "#/components/parameters/To"
        - $ref: "#/components/parameters/Timezone"
        - $ref: "#/components/parameters/TZ"
        - {name: model, in: query, description: "A model's name, or `(none)`.", schema: {type: string}}
        - {name: day, in: query, description: "One day in the zone, such as `2026-03-10`.", schema: {type: string}}
        - {name: month, in: query, description: "One month in the zone, such as `2026-03`.", schema: {type: string}}
        - {name: sort, in: query, description: "`cost` puts the dearest rows first.", schema: {type: string, enum: [key, cost], default: key}}
        - {name: offset, in: query, description: "How many rows to skip. The total has them too.", schema: {type: integer, minimum: 0, maximum: 2147483647}}
        - {name: limit, in: query, description: "The most rows to give. The total has the others too.", schema: {type: integer, minimum: 1, maximum: 2147483647}}
      responses:
        "200":
          description: The groups that have usage. Each call is in one of them, so they add up to the total.
          content:
            application/json:
              schema:
                type: object
                required: [rows, total, behind, timezone, prices]
                properties:
                  hint: {$ref: "#/components/schemas/Hint"}
                  rows: {type: array, items: {$ref: "#/components/schemas/UsageRow"}}
                  more_rows: {type: integer, description: How many rows the limit left out.}
                  timezone: {type: string, description: The zone of the days and months.}
                  prices: {$ref: "#/components/schemas/Prices"}
                  total: {$ref: "#/components/schemas/Bill"}
                  behind: {$ref: "#/components/schemas/Behind"}
                  problems: {$ref: "#/components/schemas/LeftOut"}
        default: {$ref: "#/components/responses/Problem"}
components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
    basic: {type: http, scheme: basic, description: "The token is the password, under any user name."}
    session: {type: apiKey, in: cookie, name: __Host-parley_session, description: "The page's, after sign-on. It is refused from any other page."}
  parameters:
    Reveal:
      name: reveal
      in: query
      description: Gives secrets as they are stored. It is a 403 unless the token has `reveal`, or the service has no tokens.
      schema: {type: boolean}
    Conversation:
      name: conversation
      in: path
      required: true
      description: The id, as one percent-encoded segment.
      schema: {type: string}
    Seq: {name: seq, in: path, required: true, schema: {type: integer, format: int64, minimum: 1}}
    Row: {name: row, in: path, required: true, schema: {type: integer, format: int64, minimum: 1}}
    Service: {name: service, in: query, required: true, schema: {type: string}}
    ServiceFilter: {name: service, in: query, schema: {type: string}}
    ConversationFilter: {name: conversation, in: query, schema: {type: string}}
    Conversations:
      name: conversation
      in: query
      description: Only these conversations. Repeat it for each.
      schema: {type: array, maxItems: 100, items: {type: string}}
    Instance:
      name: instance
      in: query
      description: Without it, every instance.
      schema: {type: string}
    Person:
      name: person
      in: query
      description: A name in the people file, or the instance of a sender that is nobody's, in any case.
      schema: {type: string}
    Team: {name: team, in: query, description: "A team in the people file, in any case.", schema: {type: string}}
    Project: {name: project, in: query, description: "A project, in any case, or `(none)`.", schema: {type: string}}
    Session:
      name: session
      in: query
      description: Without it, the session that the document is built from.
      schema: {type: string}
    From:
      name: from
      in: query
      description: >-
        Included. A time such as `2026-03-10T12:00:00Z`, `2026-03-10 12:00`, `2026-03` or `yesterday`,
        Unix seconds or milliseconds, or a length of time ago such as `2h` or `30 days`.
      schema: {type: string}
    To:
      name: to
      in: query
      description: As `from`, and not before it. A month, a day or a minute is included whole.
      schema: {type: string}
    Timezone:
      name: timezone
      in: query
      description: The zone of days, and of times without an offset, as an IANA name or an offset such as `+05:30`. Without it or `tz`, UTC.
      schema: {type: string}
    TZ: {name: tz, in: query, description: Short for `timezone`., schema: {type: string}}
    WholeTalk:
      name: talk
      in: query
      description: A talk's id, the id of one of its steps, or its number, counted from 1 through the outline's talks.
      schema: {type: string}
    Cursor:
      name: cursor
      in: query
      description: The `next_cursor` of the page before.
      schema: {type: string}
  responses:
    NotModified:
      description: The `ETag` in `If-None-Match` still holds.
    Problem:
      description: An RFC 9457 problem.
      content:
        application/problem+json:
          schema:
            type: object
            required: [type, title, status, detail]
            properties:
              type: {type: string}
              title: {type: string}
              status: {type: integer}
              detail: {type: string}
              reason:
                type: string
                enum: [no_conversation, withheld, masked]
                description: |
                  `no_conversation` is a 404 for the whole conversation, whether it is absent, removed or outside the
                  caller's scope. `withheld` is a 403 by `--hide`, and `masked` one for `reveal=true`.
              sign_in: {$ref: "#/components/schemas/SignIn"}
              signed_in: {type: string, description: The person whose session was refused.}
  schemas:
    SignIn: {type: string, description: "The address at which a browser signs in, if the service has sign-on."}
    Person: {type: string, description: "The sender's name in the people file, or else its instance."}
    Team: {type: string, description: "The person's, if the people file gives one."}
    Project: {type: string, description: "The directory that the agent worked in, after the people file's rules. It is absent if no indexed file tells."}
    EarlierBody:
      type: object
      properties:
        text: {type: string}
        withheld: {type: array, items: {type: string}, description: The hidden names that changed the text.}
        missing: {type: string, description: Why there is no text.}
    Stage: {type: string, enum: [hot, cold]}
    Count: {type: integer, format: int64}
    OptionalCount: {type: integer, format: int64, nullable: true, description: Null when the sender did not count it.}
    Time: {type: integer, format: int64}
    Conversation:
      type: object
      required:
        [service, instance, person, conversation, title, round, talks, steps, streams, segments, unresolved, changes,
         lines_added, lines_removed, llm_calls, subagents, bash_runs, from, to, last_arrival, stage]
      properties:
        service: {type: string}
        instance: {type: string}
        person: {$ref: "#/components/schemas/Person"}
        team: {$ref: "#/components/schemas/Team"}
        project: {$ref: "#/components/schemas/Project"}
        conversation: {type: string}
        title: {type: string}
        round: {$ref: "#/components/schemas/Count"}
        talks: {$ref: "#/components/schemas/Count"}
        steps: {$ref: "#/components/schemas/Count"}
        streams: {$ref: "#/components/schemas/Count"}
        segments: {$ref: "#/components/schemas/Count"}
        unresolved: {$ref: "#/components/schemas/Count"}
        missing_rounds: {type: integer, format: int64, description: "How many rounds below `round` are not stored for this sender, apart from an expired beginning. It is absent if none."}
        changes: {$ref: "#/components/schemas/OptionalCount"}
        lines_added: {$ref: "#/components/schemas/OptionalCount"}
        lines_removed: {$ref: "#/components/schemas/OptionalCount"}
        llm_calls: {$ref: "#/components/schemas/OptionalCount"}
        subagents: {$ref: "#/components/schemas/OptionalCount"}
        bash_runs: {$ref: "#/components/schemas/OptionalCount"}
        from: {$ref: "#/components/schemas/Time"}
        to: {$ref: "#/components/schemas/Time"}
        last_arrival: {$ref: "#/components/schemas/Time"}
        stage: {$ref: "#/components/schemas/Stage"}
    Behind: {type: boolean, description: "True if selected files are stored but not yet indexed, and so not covered."}
    LeftOut: {type: array, items: {type: string}, description: "What the answer leaves out, such as files that are corrupt or could not be indexed; up to 1,000."}
    Hint: {type: string, description: "In an empty answer, which name matches nothing that the caller may see, and which is near. It is for people to read."}
    Kind: {type: string, enum: [message, reasoning, call, result, change, title]}
    Hit:
      type: object
      description: A record, or a conversation's title, whose `seq` and `row` are 0.
      required: [service, instance, person, conversation, session, stream, seq, row, time, kind, tool, snippet, matches]
      properties:
        service: {type: string}
        instance: {type: string}
        person: {$ref: "#/components/schemas/Person"}
        team: {$ref: "#/components/schemas/Team"}
        project: {$ref: "#/components/schemas/Project"}
        conversation: {type: string, nullable: true, description: Null while no round names the session.}
        session: {type: string}
        stream: {type: string}
        seq: {$ref: "#/components/schemas/Count"}
        row: {$ref: "#/components/schemas/Count"}
        time: {$ref: "#/components/schemas/Time"}
        kind: {$ref: "#/components/schemas/Kind"}
        tool: {type: string, nullable: true}
        failed: {type: boolean, description: "True for the call, result and changes of a tool use that failed."}
        snippet: {type: string, description: Plain text.}
        matches: {$ref: "#/components/schemas/Matches"}
    Excerpt:
      type: object
      required: [snippet, matches]
      properties:
        snippet: {type: string, description: Plain text.}
        matches: {$ref: "#/components/schemas/Matches"}
    Matches:
      description: Ranges of `snippet` in UTF-16 code units, as JavaScript's `slice` takes them. They ascend and do not overlap.
      type: array
      items:
        type: object
        required: [start, end]
        properties:
          start: {type: integer}
          end: {type: integer}
    Change:
      description: What one call did to the files that match a path.
      type: object
      required: [service, instance, person, conversation, session, stream, seq, row, time, tool, path, operation, recorded, files]
      properties:
        service: {type: string}
        instance: {type: string}
        person: {$ref: "#/components/schemas/Person"}
        team: {$ref: "#/components/schemas/Team"}
        project: {$ref: "#/components/schemas/Project"}
        conversation: {type: string, nullable: true, description: Null while no round names the session.}
        session: {type: string}
        stream: {type: string}
        seq: {$ref: "#/components/schemas/Count"}
        row: {$ref: "#/components/schemas/Count"}
        step: {type: string, description: "The id of the call's step, if others stand on the same record."}
        time: {$ref: "#/components/schemas/Time"}
        tool: {type: string, nullable: true, description: "Null for a change that no call explains, and empty if the record does not name it."}
        command: {type: string, description: The first 500 bytes of a shell call's command.}
        path: {type: string, description: "As the record or the call spells it. Of several files it is a deleted one, if any."}
        root: {type: string, description: The directory that a recorded path is relative to.}
        operation: {type: string, description: "`create`, `modify`, `delete` or `type_change`, or without a record also `write`, `move` or `unknown`."}
        recorded: {type: boolean, description: False if only an editing tool's arguments or a shell command name the path.}
        files: {type: integer, description: How many of the call's paths match.}
        operations: {type: object, additionalProperties: {type: integer}, description: "With several paths or operations, how many of each operation."}
        additions: {$ref: "#/components/schemas/Count"}
        deletions: {$ref: "#/components/schemas/Count"}
        covers: {type: boolean, description: "True if `path` is a directory or a pattern that may take in the asked path."}
        failed: {type: boolean, description: True if the call failed. Without a record it may then have done nothing.}
        cut: {type: boolean, description: True if the call's change record was too large to list its files.}
        shared: {type: boolean, description: "True if another call ran at the same time, and may have made the change."}
    Secret:
      type: object
      required: [rule, fingerprint, first_time, last_time, conversations, place_count, places]
      properties:
        rule: {type: string}
        fingerprint: {type: string, description: "The first 16 hex digits of the value's SHA-256. A marker shows the first four."}
        first_time: {$ref: "#/components/schemas/Time"}
        last_time: {$ref: "#/components/schemas/Time"}
        conversations: {type: array, items: {type: string}, description: "Their ids, sorted."}
        place_count: {type: integer}
        places:
          description: The newest of those counted, and at least one of each conversation; newest first.
          type: array
          items: {$ref: "#/components/schemas/SecretPlace"}
    SecretPlace:
      type: object
      required: [service, instance, person, conversation, session, seq, row, time, in]
      properties:
        service: {type: string}
        instance: {type: string}
        person: {$ref: "#/components/schemas/Person"}
        team: {$ref: "#/components/schemas/Team"}
        conversation: {type: string, nullable: true, description: Null while no round names the session.}
        session: {type: string}
        seq: {$ref: "#/components/schemas/Count"}
        row: {$ref: "#/components/schemas/Count"}
        time: {$ref: "#/components/schemas/Time"}
        in:
          description: >-
            `request` and `response` are provider bodies, and `record` is any other part of a record.
            The talk route finds the step of a record, if one stands on it. Two kinds are no record.
            `file` is a data file's header, or bytes of it that cannot be read as records, and has row 0.
            `title` is the conversation's title, and has no session, seq 0 and row 0.
          type: string
          enum: [message, reasoning, call, result, change, request, response, record, file, title]
    Cost: {type: number, nullable: true, description: "An estimate, in the currency of the prices file. Null when nothing has a price."}
    Unpriced: {type: array, items: {type: string}, description: The models with tokens that the cost leaves out.}
    Credits: {type: number, description: "The usage of a runtime that reports no tokens. It is absent if there is none."}
    LowerBound: {type: boolean, description: "True if there is a cost, and it lacks unknown output or something unpriced."}
    MissingRates:
      description: The unpriced models that have a price, each with the rates that it lacks.
      type: object
      additionalProperties: {type: array, items: {type: string}}
    Prices:
      type: object
      required: [id]
      properties:
        id: {type: string, description: "The same from every replica for the same prices, and empty without a prices file."}
        rejected: {type: array, items: {type: string}, description: What is wrong with each file whose last edit is not in force.}
        notes: {type: array, items: {type: string}, description: What the estimate assumes.}
    Bill:
      description: "`calls` counts the finished calls, and `unknown` the others, of which only the input is counted."
      type: object
      required: [calls, unknown, in, out, cache_read, cache_write, cost, lower_bound, unpriced]
      properties:
        calls: {$ref: "#/components/schemas/Count"}
        unknown: {$ref: "#/components/schemas/Count"}
        in: {$ref: "#/components/schemas/Count"}
        out: {$ref: "#/components/schemas/Count"}
        cache_read: {$ref: "#/components/schemas/Count"}
        cache_write: {$ref: "#/components/schemas/Count"}
        cost: {$ref: "#/components/schemas/Cost"}
        credits: {$ref: "#/components/schemas/Credits"}
        lower_bound: {$ref: "#/components/schemas/LowerBound"}
        unpriced: {$ref: "#/components/schemas/Unpriced"}
        missing_rates: {$ref: "#/components/schemas/MissingRates"}
    UsageRow:
      description: A Bill with its key, and a field for each name in `groupBy`. A name that a deletion took is `(deleted)`.
      type: object
      required: [key, calls, unknown, in, out, cache_read, cache_write, cost, lower_bound, unpriced]
      properties:
        key: {type: string, nullable: true, description: "The value grouped by, or several joined by ` / `."}
        conversation: {type: string, nullable: true, description: Null for sessions that no round names.}
        service: {type: string}
        instance: {type: string}
        model: {type: string}
        day: {type: string, format: date}
        month: {type: string}
        person: {type: string, description: Also in every row by conversation. Several are joined by commas.}
        team: {type: string}
        project: {type: string}
        title: {type: string, description: "The conversation's, for a caller who may read it."}
        expired: {type: boolean, description: True for a conversation that retention has removed.}
        unreadable: {type: boolean, description: True for a stored conversation of which the caller may see only the usage.}
        calls: {$ref: "#/components/schemas/Count"}
        unknown: {$ref: "#/components/schemas/Count"}
        in: {$ref: "#/components/schemas/Count"}
        out: {$ref: "#/components/schemas/Count"}
        cache_read: {$ref: "#/components/schemas/Count"}
        cache_write: {$ref: "#/components/schemas/Count"}
        cost: {$ref: "#/components/schemas/Cost"}
        credits: {$ref: "#/components/schemas/Credits"}
        lower_bound: {$ref: "#/components/schemas/LowerBound"}
        unpriced: {$ref: "#/components/schemas/Unpriced"}
        missing_rates: {$ref: "#/components/schemas/MissingRates"}
    Call:
      description: "A model call, or a turn's credits. `seq` and `row` are those of the record that gives its usage. Unless `finished`, its output is unknown."
      type: object
      required: [call, session, seq, row, time, model, finished, in, out, cache_read, cache_write, cost, lower_bound]
      properties:
        call: {type: string}
        session: {type: string}
        seq: {$ref: "#/components/schemas/Count"}
        row: {$ref: "#/components/schemas/Count"}
        time: {$ref: "#/components/schemas/Time"}
        model: {type: string}
        finished: {type: boolean}
        credits: {$ref: "#/components/schemas/Credits"}
        lower_bound: {$ref: "#/components/schemas/LowerBound"}
        counted_elsewhere: {type: boolean, description: True for a copy of a call that another session or sender held first.}
        expired: {type: boolean, description: True if retention has removed the call's record.}
        talk: {type: string, description: "With the parameter `talk`, the talk or loose tree that shows the call, if one does."}
        step: {type: string, description: Its step there.}
        in: {$ref: "#/components/schemas/Count"}
        out: {$ref: "#/components/schemas/Count"}
        cache_read: {$ref: "#/components/schemas/Count"}
        cache_write: {$ref: "#/components/schemas/Count"}
        cost: {$ref: "#/components/schemas/Cost"}
    Node:
      description: A node of the asz.view document.
      type: object
      required: [id, kind, at]
      additionalProperties: true
      properties:
        id: {type: string}
        kind: {type: string}
        at: {$ref: "#/components/schemas/Time"}
        children: {type: array, items: {$ref: "#/components/schemas/Node"}}
    Step:
      type: object
      required: [id, kind, title, time, seq, row, sections]
      properties:
        id: {type: string, description: Empty for a record on which no step stands.}
        kind: {type: string, description: "The node's kind, or `record`."}
        title: {type: string, description: "Who speaks or what happens, such as `User` or `Tool Bash`."}
        context: {type: boolean, description: It only leads to the step that was asked for.}
        talk: {type: string}
        subagent: {type: string}
        time: {type: integer, format: int64}
        seq: {type: integer, format: int64}
        row: {type: integer, format: int64}
        call: {type: string, description: The id of the model call that made it.}
        prompt: {type: boolean, description: That call's request was captured.}
        failed: {type: boolean}
        continued: {type: boolean, description: The page before has its beginning.}
        sections:
          type: array
          items:
            type: object
            required: [kind, text, bytes]
            properties:
              kind: {type: string, enum: [text, arguments, result, data, diff]}
              title: {type: string}
              text: {type: string, description: The part that begins at `offset`.}
              offset: {type: integer}
              bytes: {type: integer, description: The size of the whole text.}
              note: {type: string, description: "Why there is no text, or what it lacks."}
    Expired:
      description: The beginning that the conversation lacks because retention removed it. That is no damage.
      type: object
      required: [round, seq, at]
      properties:
        round: {type: integer, format: int64, description: "The last round of that beginning, or 0."}
        seq: {type: integer, format: int64, description: "Its last data file, or 0."}
        at: {type: integer, format: int64, description: "When it was removed, in Unix milliseconds."}
        provider_bodies: {type: integer, description: "In a verification, the later bodies that cannot be rebuilt without it."}
        problems:
          description: In an outline, what is wrong besides. `summary.problems` also counts the beginning as missing.
          type: array
          items: {type: string}
    Entries:
      description: A list of the asz.view document, with its entries as they are there.
      type: array
      items: {type: object, additionalProperties: true}
