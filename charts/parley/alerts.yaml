# The rules of the PrometheusRule. Each has an entry in docs/guide/troubleshoot.md.
# The word in capitals in each selector becomes the namespace and job of that service.
- alert: ParleyIngestDown
  expr: absent(up{INGEST} == 1)
  for: 5m
  labels: {severity: critical}
  annotations:
    summary: No ingest pod answers, so nothing can be pushed.
- alert: ParleyQueryDown
  expr: absent(up{QUERY} == 1)
  for: 5m
  labels: {severity: critical}
  annotations:
    summary: No query pod answers, so nothing can be read.
- alert: ParleyStoreErrors
  expr: sum by (job) (rate(parley_store_errors_total{BOTH}[5m])) > 0
  for: 10m
  labels: {severity: critical}
  annotations:
    summary: Requests from {{ $labels.job }} to the store keep failing.
- alert: ParleyStoreFull
  expr: max(parley_store_problems{INGEST, kind="full"}) > 0
  for: 1m
  labels: {severity: critical}
  annotations:
    summary: The store's disk is full, so nothing can be pushed or removed.
- alert: ParleyStoreUnsafe
  expr: max(parley_store_problems{INGEST, kind="unsafe"}) > 0
  for: 5m
  labels: {severity: critical}
  annotations:
    summary: An index is set up so that it could lose files, and ingest takes no push.
- alert: ParleyIndexLost
  expr: max by (kind) (parley_store_problems{BOTH, kind=~"lost|unavailable"}) > 0
  for: 5m
  labels: {severity: critical}
  annotations:
    summary: An index is {{ $labels.kind }}.
- alert: ParleyReplicaMissing
  expr: max(parley_store_problems{INGEST, kind="copies"}) > 0
  for: 15m
  labels: {severity: warning}
  annotations:
    summary: An index lacks a replica, so the loss of one more node may lose conversations.
- alert: ParleyFileBroken
  expr: max by (job, file) (parley_file_broken{BOTH}) > 0
  for: 2m
  labels: {severity: critical}
  annotations:
    summary: The {{ $labels.file }} file of {{ $labels.job }} is unreadable or invalid, and no new pod can start.
- alert: ParleyTokensDisabled
  expr: max(parley_tokens_disabled{BOTH}) > 0
  for: 2m
  labels: {severity: critical}
  annotations:
    summary: A mistake in the tokens file has disabled {{ $value }} of its entries, and no new pod can start.
- alert: ParleyTokensExpiring
  expr: max(parley_tokens_expiring{BOTH}) > 0
  for: 15m
  labels: {severity: warning}
  annotations:
    summary: Within 14 days, {{ $value }} of the tokens will expire. `parley token check` names them.
- alert: ParleyAuditFailing
  expr: sum by (job) (increase(parley_audit_failures_total{BOTH}[15m])) > 0
  labels: {severity: critical}
  annotations:
    summary: The audit log of {{ $labels.job }} cannot be written. Query refuses each read that it cannot log.
- alert: ParleyPushesDeferred
  expr: >-
    sum(rate(parley_ingest_requests_total{INGEST, outcome=~"unavailable|overloaded"}[10m]))
    / sum(rate(parley_ingest_requests_total{INGEST}[10m])) > 0.05
  for: 15m
  labels: {severity: warning}
  annotations:
    summary: Ingest tells {{ $value | humanizePercentage }} of pushes to come back later.
- alert: ParleyPushesRefused
  expr: sum by (outcome) (rate(parley_ingest_requests_total{INGEST, outcome=~"unauthenticated|forbidden|too_large|malformed|unsupported"}[15m])) > 0
  for: 30m
  labels: {severity: warning}
  annotations:
    summary: A sender keeps being refused as {{ $labels.outcome }}, and cannot get past it.
- alert: ParleyFilesRejected
  expr: sum by (reason) (increase(parley_ingest_files_rejected_total{INGEST, reason!="deleted"}[1h])) > 0
  labels: {severity: warning}
  annotations:
    summary: Files were rejected for their {{ $labels.reason }}, and their sender will not send them again.
- alert: ParleyFileCorrupt
  expr: sum(increase(parley_query_corrupt_files_total{QUERY}[1h])) > 0
  labels: {severity: warning}
  annotations:
    summary: A file is corrupt in the store, and reads leave it out until it is pushed again.
- alert: ParleyReadsFailing
  expr: >-
    sum(rate(parley_query_request_duration_seconds_count{QUERY, status=~"5..|aborted"}[10m]))
    / sum(rate(parley_query_request_duration_seconds_count{QUERY}[10m])) > 0.05
  for: 15m
  labels: {severity: warning}
  annotations:
    summary: Query fails {{ $value | humanizePercentage }} of reads.
- alert: ParleyViewsSlow
  # 4.4 is just above the bound of a bucket, so little is left to interpolation.
  expr: histogram_quantile(0.9, sum by (le) (rate(parley_query_request_duration_seconds_bucket{QUERY, route=~".*/(view|outline)"}[15m]))) > 4.4
  for: 30m
  labels: {severity: warning}
  annotations:
    summary: One conversation in ten takes more than 4.4 seconds to open.
- alert: ParleyIndexBehind
  expr: max(parley_index_backlog_files{INGEST}) > 1000
  for: 30m
  labels: {severity: warning}
  annotations:
    summary: Search and usage lack {{ $value }} files that wait to be indexed.
- alert: ParleyFileSetAside
  expr: max(parley_index_set_aside_files{INGEST}) > 0
  for: 5m
  labels: {severity: warning}
  annotations:
    summary: Search and usage leave out {{ $value }} files that could not be indexed.
- alert: ParleySecretFound
  # A counter that is above 0 when it is first scraped shows no increase, so a new one counts too.
  expr: >-
    count(increase(parley_secrets_found_total{INGEST}[1h]) > 0
    or (max_over_time(parley_secrets_found_total{INGEST}[1h]) > 0
    unless max_over_time(parley_secrets_found_total{INGEST}[1d] offset 1h)))
  labels: {severity: warning}
  annotations:
    summary: A conversation holds a credential that must be rotated. `parley secrets` lists it.
