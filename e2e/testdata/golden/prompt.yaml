format: asz.view
version: "1.0"
conversation: prompt
sessions:
- prompt
head:
  round: 1
  digest: 02cff4cf327c4370a439c8df983fb6c39abfb6cd8db44e72e3714c9493907b9c
parser: v1
policy: v1+idle=10m0s
summary:
  title: "no"
  state: verified
  problems: []
  talks: 1
  steps: 4
  streams: 1
  segments: 1
  rounds: 1
  unresolved: 0
  changes: 0
  provider_bodies: 2
  captured_prompts: 1
  from: 1767225600000
  to: 1767225602882
  kinds:
    context.injection: 1
    epoch: 1
    llm.call: 1
    message.assistant: 1
    message.external: 1
    run: 1
    segment: 1
    session: 1
    stream: 1
    talk: 1
  relation_types:
    in_segment: 1
  quality:
    exact_unique: 1
  withheld: {}
rounds:
- round: 1
  digest: 02cff4cf327c4370a439c8df983fb6c39abfb6cd8db44e72e3714c9493907b9c
  previous: null
  from_seq: 1
  through_seq: 2
  input_digest: 0748a9d5207325143bd264de28849b903bebc737e194b5722c9c1ff731f3658f
  from_time: 1767225600000
  through_time: 1767225602882
  verified: true
files:
- file: prompt/streams/main/transcript-20260101T000000.000000000Z-000001.sd
  format: sd
  kind: transcript
  seq: 1
  round: null
  stream: main
  run: null
  lines: 5
  bytes: 1336
  digest: 86bc89e13e4c652fb5a23e174c67d5991d968fa87bc0e0782084a1a5fad01b58
  from_time: 1767225600000
  through_time: 1767225602882
- file: prompt/provider_body/provider_body-20260101T000000.000000000Z-000002.sd
  format: sd
  kind: provider_body
  seq: 2
  round: null
  stream: null
  run: null
  lines: 4
  bytes: 4349
  digest: 94d76f0a4313229eff52c5da1b5093f83edeccbd21b9242eeb2a5dcc643cbcf8
  from_time: null
  through_time: null
- file: _conversations/prompt/rounds/r000001-02cff4cf327c.sf
  format: sf
  kind: round
  seq: null
  round: 1
  stream: null
  run: null
  lines: 13
  bytes: 2974
  digest: 8cca9f266fe584d2271802d70d8f47b65d6168a484c06e60f8ffeccae3440730
  from_time: 1767225600000
  through_time: 1767225602882
streams:
- id: stream/main
  name: main
  role: main
  label: ""
  parent: ""
  records: 3
  steps: 3
  talk: talk/main/693ba91e-7806-45e8-896d-a2b53accf668
  named_by: ""
  opened_by: []
segments:
- id: segment/at_1_2
  talks: 1
  from: 1767225600000
  to: 1767225602882
talks:
- id: talk/main/693ba91e-7806-45e8-896d-a2b53accf668
  kind: talk
  parent: epoch/main/0
  stream: main
  at: 1767225600000
  ref:
    seq: 1
    row: 2
  label: "key: \"<é😀>\" # \\ \u001b[0m"
  reply: "Two lines,\n  the second indented."
  runs: 1
  steps: 3
  from: 1767225600000
  to: 1767225602882
  segment: segment/at_1_2
  children:
  - id: run/talk_main_693ba91e-7806-45e8-896d-a2b53accf668/693ba91e-7806-45e8-896d-a2b53accf668
    kind: run
    parent: talk/main/693ba91e-7806-45e8-896d-a2b53accf668
    stream: main
    at: 1767225600000
    ref:
      seq: 1
      row: 2
    children:
    - id: input/1/2
      kind: message.external
      parent: run/talk_main_693ba91e-7806-45e8-896d-a2b53accf668/693ba91e-7806-45e8-896d-a2b53accf668
      stream: main
      at: 1767225600000
      ref:
        seq: 1
        row: 2
      text: "key: \"<é😀>\" # \\ \u001b[0m"
      state: available
      bytes: 24
      flags:
      - external_input
    - id: call/msg_81898fad49dd0a74
      kind: llm.call
      parent: run/talk_main_693ba91e-7806-45e8-896d-a2b53accf668/693ba91e-7806-45e8-896d-a2b53accf668
      stream: main
      at: 1767225602882
      ref:
        seq: 1
        row: 3
      refs:
      - seq: 1
        row: 3
      attrs:
        usage: observed_replayable
        usage_at:
          row: 3
          seq: 1
        usage_from: last_fragment_in_line_order
      usage:
        in: 4
        out: 20
        cache_write: 11019
      provider_bodies:
      - role: request
        ref:
          seq: 2
          row: 1
      - role: response
        ref:
          seq: 2
          row: 2
      children:
      - id: msg/1/3:0
        kind: message.assistant
        parent: call/msg_81898fad49dd0a74
        stream: main
        at: 1767225602882
        ref:
          seq: 1
          row: 3
          block: 0
        text: "Two lines,\n  the second indented.\n"
        state: available
        bytes: 34
        flags:
        - finished
  edges:
  - type: in_segment
    other: segment/at_1_2
    dir: out
    quality: exact_unique
    via: activity window
loose:
- id: inject/1/1
  kind: context.injection
  parent: epoch/main/0
  stream: main
  at: 1767225600000
  ref:
    seq: 1
    row: 1
  text: Be brief.
  state: available
  bytes: 9
  flags:
  - injected
  - system_prompt
relations:
- id: rel/in_segment/talk_main_693ba91e-7806-45e8-896d-a2b53accf668/segment_at%5F1%5F2
  type: in_segment
  from: talk/main/693ba91e-7806-45e8-896d-a2b53accf668
  to: segment/at_1_2
  quality: exact_unique
  via: activity window
  evidence:
  - seq: 1
    row: 2
unresolved: []
workspace_changes: []
tool_executions: []
