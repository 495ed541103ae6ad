# Kibana's saved objects, in the form that 8.9 exports and later versions migrate.
# The word in capitals stands for the index prefix. What Kibana keeps as JSON within
# a string is written out here, and encoded by Objects.

# Data views. With a source filter, Discover lists the other fields in place of *.
- id: PREFIX-conversations-by-arrival
  type: index-pattern
  coreMigrationVersion: 8.8.0
  typeMigrationVersion: 8.0.0
  references: []
  attributes:
    name: Conversations by arrival time (PREFIX)
    title: PREFIX-heads
    timeFieldName: last_arrival
    sourceFilters: [{value: body}]

- id: PREFIX-conversations-by-event
  type: index-pattern
  coreMigrationVersion: 8.8.0
  typeMigrationVersion: 8.0.0
  references: []
  attributes:
    name: Conversations by event time (PREFIX)
    title: PREFIX-heads
    timeFieldName: time
    sourceFilters: [{value: body}]

- id: PREFIX-sessions-by-arrival
  type: index-pattern
  coreMigrationVersion: 8.8.0
  typeMigrationVersion: 8.0.0
  references: []
  attributes:
    name: Sessions by arrival time (PREFIX)
    title: PREFIX-sessions
    timeFieldName: last_arrival
    sourceFilters: [{value: body}]

- id: PREFIX-files-by-arrival
  type: index-pattern
  coreMigrationVersion: 8.8.0
  typeMigrationVersion: 8.0.0
  references: []
  attributes:
    name: Files by arrival time (PREFIX)
    title: PREFIX-files
    timeFieldName: arrived
    sourceFilters: [{value: body}]
    fieldFormatMap: {bytes: {id: bytes}}

- id: PREFIX-files-by-event
  type: index-pattern
  coreMigrationVersion: 8.8.0
  typeMigrationVersion: 8.0.0
  references: []
  attributes:
    name: Files by event time (PREFIX)
    title: PREFIX-files
    timeFieldName: time
    sourceFilters: [{value: body}]
    fieldFormatMap: {bytes: {id: bytes}}

- id: PREFIX-rounds-by-arrival
  type: index-pattern
  coreMigrationVersion: 8.8.0
  typeMigrationVersion: 8.0.0
  references: []
  attributes:
    name: Rounds by arrival time (PREFIX)
    title: PREFIX-rounds
    timeFieldName: arrived
    sourceFilters: [{value: body}]
    fieldFormatMap: {bytes: {id: bytes}}

- id: PREFIX-rounds-by-event
  type: index-pattern
  coreMigrationVersion: 8.8.0
  typeMigrationVersion: 8.0.0
  references: []
  attributes:
    name: Rounds by event time (PREFIX)
    title: PREFIX-rounds
    timeFieldName: time
    sourceFilters: [{value: body}]
    fieldFormatMap: {bytes: {id: bytes}}

- id: PREFIX-rejections-by-arrival
  type: index-pattern
  coreMigrationVersion: 8.8.0
  typeMigrationVersion: 8.0.0
  references: []
  attributes:
    name: Rejections by arrival time (PREFIX)
    title: PREFIX-rejections
    timeFieldName: arrived
    sourceFilters: [{value: body}]
    fieldFormatMap: {bytes: {id: bytes}}

- id: PREFIX-usage-by-event
  type: index-pattern
  coreMigrationVersion: 8.8.0
  typeMigrationVersion: 8.0.0
  references: []
  attributes:
    name: Usage by event time (PREFIX)
    title: PREFIX-usage
    timeFieldName: time
    sourceFilters: [{value: body}]

# Saved searches.
- id: PREFIX-arrivals
  type: search
  coreMigrationVersion: 8.8.0
  typeMigrationVersion: 8.0.0
  references:
    - {type: index-pattern, id: PREFIX-sessions-by-arrival, name: kibanaSavedObjectMeta.searchSourceJSON.index}
  attributes:
    title: Did this sender's push arrive (PREFIX)
    description: Sessions, by their last arrival. Filter on service and instance.
    columns: [service, instance, session, first_arrival, sdk_version]
    sort: [[last_arrival, desc]]
    kibanaSavedObjectMeta:
      searchSourceJSON:
        indexRefName: kibanaSavedObjectMeta.searchSourceJSON.index
        query: {language: kuery, query: ""}
        filter:
          - meta: {type: exists, key: removal, alias: being removed, negate: true, disabled: false}
            query: {exists: {field: removal}}

# Not on the dashboard, which must work without the role kibana-files.
- id: PREFIX-conversation-files
  type: search
  coreMigrationVersion: 8.8.0
  typeMigrationVersion: 8.0.0
  references:
    - {type: index-pattern, id: PREFIX-files-by-arrival, name: kibanaSavedObjectMeta.searchSourceJSON.index}
  attributes:
    title: One conversation's files in seq order (PREFIX)
    description: Needs the role kibana-files. Filter on session, with a value from the conversation's sessions.
    columns: [session, seq, name, kind, stream, bytes, lines, digest, instance]
    sort: [[seq, asc], [arrived, asc]]
    kibanaSavedObjectMeta:
      searchSourceJSON:
        indexRefName: kibanaSavedObjectMeta.searchSourceJSON.index
        query: {language: kuery, query: ""}
        filter: []

- id: PREFIX-rejected
  type: search
  coreMigrationVersion: 8.8.0
  typeMigrationVersion: 8.0.0
  references:
    - {type: index-pattern, id: PREFIX-rejections-by-arrival, name: kibanaSavedObjectMeta.searchSourceJSON.index}
  attributes:
    title: What was rejected and why (PREFIX)
    description: The sender does not send these files again.
    columns: [service, instance, file, reason, detail, bytes]
    sort: [[arrived, desc]]
    kibanaSavedObjectMeta:
      searchSourceJSON:
        indexRefName: kibanaSavedObjectMeta.searchSourceJSON.index
        query: {language: kuery, query: ""}
        filter: []

- id: PREFIX-largest
  type: search
  coreMigrationVersion: 8.8.0
  typeMigrationVersion: 8.0.0
  references:
    - {type: index-pattern, id: PREFIX-conversations-by-arrival, name: kibanaSavedObjectMeta.searchSourceJSON.index}
  attributes:
    title: The largest conversations (PREFIX)
    description: By steps, as the sender counted them.
    columns: [service, instance, conversation, title, steps, talks, round, sessions]
    sort: [[steps, desc]]
    kibanaSavedObjectMeta:
      searchSourceJSON:
        indexRefName: kibanaSavedObjectMeta.searchSourceJSON.index
        query: {language: kuery, query: ""}
        filter:
          # A head without a round is only a mark of removal.
          - meta: {type: range, key: round, params: {gt: 0}, alias: has a round, negate: false, disabled: false}
            query: {range: {round: {gt: 0}}}
          - meta: {type: exists, key: removal, alias: being removed, negate: true, disabled: false}
            query: {exists: {field: removal}}

# The charts and the dashboard.
- id: PREFIX-tokens-by-day
  type: lens
  coreMigrationVersion: 8.8.0
  typeMigrationVersion: 8.9.0
  references:
    - {type: index-pattern, id: PREFIX-usage-by-event, name: indexpattern-datasource-layer-tokens}
  attributes:
    title: Tokens by day (PREFIX)
    description: Each billed call once, also after its conversation is removed. Output is a lower bound, since an unfinished call has only its input.
    visualizationType: lnsXY
    state:
      query: {language: kuery, query: ""}
      filters: []
      datasourceStates:
        formBased:
          layers:
            tokens:
              columnOrder: [day, in, out, cache_read, cache_write]
              incompleteColumns: {}
              columns:
                day: &day
                  label: Day
                  customLabel: true
                  operationType: date_histogram
                  sourceField: time
                  dataType: date
                  scale: interval
                  isBucketed: true
                  params: {interval: 1d, includeEmptyRows: true, dropPartials: false}
                in: &sum
                  label: Input
                  customLabel: true
                  operationType: sum
                  sourceField: in
                  dataType: number
                  scale: ratio
                  isBucketed: false
                out: {<<: *sum, label: Output, sourceField: out}
                cache_read: {<<: *sum, label: Cache read, sourceField: cache_read}
                cache_write: {<<: *sum, label: Cache write, sourceField: cache_write}
      visualization:
        preferredSeriesType: bar_stacked
        legend: {isVisible: true, position: right}
        valueLabels: hide
        yTitle: Tokens
        layers:
          - layerId: tokens
            layerType: data
            seriesType: bar_stacked
            xAccessor: day
            accessors: [in, out, cache_read, cache_write]

- id: PREFIX-credits-by-day
  type: lens
  coreMigrationVersion: 8.8.0
  typeMigrationVersion: 8.9.0
  references:
    - {type: index-pattern, id: PREFIX-usage-by-event, name: indexpattern-datasource-layer-credits}
  attributes:
    title: Credits by day (PREFIX)
    description: The usage of Kiro, which reports no tokens.
    visualizationType: lnsXY
    state:
      query: {language: kuery, query: ""}
      filters: []
      datasourceStates:
        formBased:
          layers:
            credits:
              columnOrder: [day, credits]
              incompleteColumns: {}
              columns:
                day: *day
                credits: {<<: *sum, label: Credits, sourceField: credits}
      visualization:
        preferredSeriesType: bar_stacked
        legend: {isVisible: false, position: right}
        valueLabels: hide
        layers:
          - {layerId: credits, layerType: data, seriesType: bar_stacked, xAccessor: day, accessors: [credits]}

- id: PREFIX-overview
  type: dashboard
  coreMigrationVersion: 8.8.0
  typeMigrationVersion: 8.9.0
  references:
    - {type: lens, id: PREFIX-tokens-by-day, name: "1:panel_1"}
    - {type: search, id: PREFIX-arrivals, name: "2:panel_2"}
    - {type: search, id: PREFIX-rejected, name: "3:panel_3"}
    - {type: search, id: PREFIX-largest, name: "4:panel_4"}
    - {type: lens, id: PREFIX-credits-by-day, name: "5:panel_5"}
  attributes:
    title: Parley (PREFIX)
    description: What arrived, what was rejected, and what the agents used.
    version: 1
    timeRestore: true
    timeFrom: now-30d
    timeTo: now
    optionsJSON: {useMargins: true, hidePanelTitles: false}
    kibanaSavedObjectMeta:
      searchSourceJSON: {query: {language: kuery, query: ""}, filter: []}
    panelsJSON:
      - {version: 8.9.0, type: lens, panelIndex: "1", panelRefName: panel_1, embeddableConfig: {}, gridData: {i: "1", x: 0, "y": 0, w: 32, h: 12}}
      - {version: 8.9.0, type: search, panelIndex: "2", panelRefName: panel_2, embeddableConfig: {}, gridData: {i: "2", x: 0, "y": 12, w: 24, h: 16}}
      - {version: 8.9.0, type: search, panelIndex: "3", panelRefName: panel_3, embeddableConfig: {}, gridData: {i: "3", x: 24, "y": 12, w: 24, h: 16}}
      - {version: 8.9.0, type: search, panelIndex: "4", panelRefName: panel_4, embeddableConfig: {}, gridData: {i: "4", x: 0, "y": 28, w: 48, h: 16}}
      - {version: 8.9.0, type: lens, panelIndex: "5", panelRefName: panel_5, embeddableConfig: {}, gridData: {i: "5", x: 32, "y": 0, w: 16, h: 12}}
