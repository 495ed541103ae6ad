# store.url is the only required value. docs/reference/chart.md is the manual.

# No image is published. Build one with charts/Dockerfile.
image:
  repository: parley
  # Default: the chart's appVersion.
  tag: ""
  # sha256:…, in place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

fullnameOverride: ""
# On every object and pod. They do not replace the chart's own labels.
commonLabels: {}
# More objects to install. One that is given as a string is a template.
extraObjects: []

store:
  # http(s)://HOST:9200 of Elasticsearch or OpenSearch, without credentials.
  url: ""
  indexPrefix: parley
  # Applies when an index is created. The search index gets half as many.
  shards: 1
  # auto leaves the number to the cluster, once that has a second node.
  replicas: auto
  # ingest, query and sweep can each override any of these under storeCredentials.
  credentials:
    existingSecret: ""
    usernameKey: username
    passwordKey: password
    # The user's name, for a Secret that holds only the password.
    username: ""
    # The key of an encoded API key, which is then used in place of a user.
    apiKeyKey: ""
  # The authority of an https store, if it is a private one.
  ca:
    existingSecret: ""
    key: ca.crt

tokens:
  # Without one, the chart generates a token to push and one to read, and keeps them across upgrades.
  # A render that cannot see the cluster (`helm template`, Argo CD) generates none: supply the Secret.
  existingSecret: ""
  # The key of the tokens file, as docs/guide/security.md describes it.
  key: tokens.yaml
  # The keys of two secrets from that file, which only `helm test` reads.
  pushKey: push
  readKey: read
  # With a key here, such as reveal, the chart generates a third token, which can see
  # credentials unmasked and export. Emptying it again revokes that token.
  revealKey: ""
  # What people can read once they sign in, for the generated tokens file. Your own Secret holds its own.
  #   - {group: developers, can: [read], reach: own}
  rules: []
  # Serve anyone who can connect, with no tokens at all and no sign-on.
  allowAnonymous: false

# Query masks credentials on every read, and ingest records where they are. Both get these.
secrets:
  enabled: true
  # Beside the built-in ones: [{name: acme-key, pattern: "acme_[0-9a-f]{32}"}]
  rules: []
  # False alarms, each by one of fingerprint, pattern and rule. Put a fingerprint in quotes.
  exceptions: []

# TLS on every listener of both services.
tls:
  # A Secret with tls.crt and tls.key.
  existingSecret: ""
  # For `helm test` and Prometheus: the Secret's key that holds the authority ("" for a
  # public one), and the name to expect (default: each Service's NAME.NAMESPACE.svc).
  caKey: ca.crt
  serverName: ""

ingest:
  replicas: 2
  # Whether to index files for search and usage.
  index: true
  # Flags of parley-ingest, in camelCase: maxFileBytes, admissionBytes, logLevel, …
  settings: {}
  storeCredentials: {}
  # GOMEMLIMIT and admissionBytes follow the memory limit.
  resources:
    requests:
      cpu: 250m
    limits:
      memory: 1Gi
  autoscaling:
    enabled: false
    minReplicas: 2
    maxReplicas: 6
    targetCPUUtilizationPercentage: 75
    behavior: {}
  podDisruptionBudget:
    enabled: true
    maxUnavailable: 1
    # Takes the place of maxUnavailable.
    minAvailable: ""
  # A constraint without a labelSelector gets this Deployment's.
  topologySpreadConstraints:
    - {maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway}
    - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: ScheduleAnyway}
  # A stopping pod serves on for the delay, then gives requests under way the timeout.
  drain:
    delaySeconds: 5
    timeoutSeconds: 60
  service:
    type: ClusterIP
    httpPort: 4318
    grpcPort: 11800
    annotations: {}
  extraEnv: []
  # As in a pod's spec. The mounts are those of Parley's container.
  extraContainers: []
  extraInitContainers: []
  extraVolumes: []
  extraVolumeMounts: []
  podAnnotations: {}
  podLabels: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}

query:
  replicas: 2
  # Your own prices, as in docs/reference/prices.md. They outrank priceList.
  #   - {model: "example-*", in: 3, out: 15, cacheRead: 0.30, cacheWrite: 3.75}
  prices: []
  # LiteLLM's model_prices_and_context_window.json. A change restarts no pod.
  priceList:
    # A ConfigMap that you make. The list fits in one only if it is gzipped.
    existingConfigMap: ""
    key: litellm.json.gz
    # In place of that, the file's path in a volume of extraVolumeMounts.
    path: ""
  # Whose senders are whose, as in docs/reference/people.md. A change restarts no pod.
  #   - {name: ann@example.com, team: payments, instances: ["ann@*"]}
  people: []
  # In place of that list, a ConfigMap that another job writes.
  peopleFile:
    existingConfigMap: ""
    key: people.yaml
  # Where a browser opens Parley, for sign-on and for the links in MCP's answers. Default: with sign-on, https://
  # and the host of gateway, or of ingress with a tlsSecret; without it, the address of each request.
  publicUrl: ""
  # Sign-on by OpenID Connect, as in docs/reference/sign-on.md. It needs the first three.
  oidc:
    issuer: ""
    clientId: ""
    clientSecret:
      existingSecret: ""
      key: client-secret
    # Of the provider's tokens that are sent as Bearer. Default: clientId.
    audience: ""
    # Default: openid, email and profile, and groups if the provider lists it.
    scopes: []
    # Defaults: email, groups and 8h.
    nameClaim: ""
    groupsClaim: ""
    sessionLifetime: ""
  # Flags of parley-query, in camelCase: hide, timezone, readWindow, cacheBytes, …
  settings: {}
  storeCredentials: {}
  # GOMEMLIMIT, cacheBytes, admissionBytes and maxViewBytes follow the memory limit.
  resources:
    requests:
      cpu: 500m
    limits:
      memory: 2Gi
  autoscaling:
    enabled: false
    minReplicas: 2
    maxReplicas: 10
    targetCPUUtilizationPercentage: 75
    behavior: {}
  podDisruptionBudget:
    enabled: true
    maxUnavailable: 1
    minAvailable: ""
  topologySpreadConstraints:
    - {maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway}
    - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: ScheduleAnyway}
  drain:
    delaySeconds: 5
    timeoutSeconds: 120
  service:
    type: ClusterIP
    httpPort: 12800
    annotations: {}
  extraEnv: []
  extraContainers: []
  extraInitContainers: []
  extraVolumes: []
  extraVolumeMounts: []
  podAnnotations: {}
  podLabels: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}

# Runs `parley sweep`. While it is enabled, query reports the same two durations.
sweep:
  # With a duration below, set it: true, or false to pause the sweep.
  enabled: null
  schedule: "17 3 * * *"
  timeZone: ""
  # Idle time with a unit, such as 12h, 30d or 1w. "" is never.
  coldAfter: ""
  deleteAfter: ""
  # Count idle time from a conversation's own last activity, and not from its last arrival.
  byActivity: false
  dryRun: false
  # For the audit log, such as the name of your retention policy.
  reason: ""
  # A run that is cut off here is finished by the next.
  activeDeadlineSeconds: 21600
  storeCredentials: {}
  resources:
    requests:
      cpu: 100m
    limits:
      memory: 512Mi
  extraEnv: []
  # A sidecar goes here, with restartPolicy: Always, so that the pod can finish.
  extraInitContainers: []
  extraVolumes: []
  extraVolumeMounts: []
  podAnnotations: {}
  podLabels: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}

# The pod of `helm test`, which runs `parley check`.
check:
  # The sender of the canary. Both tokens must have it in scope.
  service: parley-check
  instance: canary
  resources:
    requests:
      cpu: 50m
    limits:
      memory: 512Mi
  extraEnv: []
  extraInitContainers: []
  extraVolumes: []
  extraVolumeMounts: []
  podAnnotations: {}
  podLabels: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}

# Of every pod. Parley never calls the Kubernetes API, so no token is mounted.
serviceAccountName: ""
# No user is named: the image runs as 65532, and OpenShift assigns its own.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

# Gateway API routes to a Gateway that you provide, which also holds the certificates.
gateway:
  enabled: false
  # Such as [{name: public, namespace: gateways, sectionName: https}].
  parentRefs: []
  host: ""
  # Of a whole request. 0s is none, which an export needs. "" leaves it to the Gateway.
  timeout: 0s
  # Of the route for reads.
  annotations: {}
  # Default: the host and Gateway of reads.
  push:
    host: ""
    parentRefs: []
    annotations: {}
  # Default: the host and Gateway of pushes.
  grpc:
    enabled: true
    host: ""
    parentRefs: []
    annotations: {}

# The same paths as an Ingress. Sizes, timeouts and buffering are set in the annotations
# of ingress-nginx; give another controller the same through annotations of its own.
ingress:
  enabled: false
  className: ""
  host: parley.example.com
  tlsSecret: ""
  # At least ingest's maxRequestBytes.
  maxBodySize: 50m
  # Above query's viewRequestTimeout.
  timeoutSeconds: 180
  annotations: {}
  # With a host here, pushes get an Ingress of their own, and the host above serves only reads.
  push:
    host: ""
    # Default: the certificate above.
    tlsSecret: ""
    annotations: {}
  # Another Ingress, since the protocol to the pods differs. Most controllers need TLS for gRPC.
  grpc:
    enabled: true
    # Default: the host and certificate of pushes.
    host: ""
    tlsSecret: ""
    annotations: {}

# These two need the Prometheus Operator, and the rules need the ServiceMonitor.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
  # Where you publish docs/guide/troubleshoot.md. Each alert then links to its entry.
  runbookUrl: ""
  # Names of alerts to leave out.
  disabled: []

# Lets in only the services' ports, and lets out only DNS, the store, and query's calls to the provider of sign-on.
networkPolicy:
  enabled: false
  # NetworkPolicy peers. An empty list allows any. Remember the Gateway or ingress controller, and Prometheus.
  ingestFrom: []
  queryFrom: []
  storeTo: []
  issuerTo: []
  # The ports of the pods behind store.url and query.oidc.issuer. 0 is the port of that address.
  storePort: 0
  issuerPort: 0
