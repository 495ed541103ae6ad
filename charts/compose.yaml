# Parley with Elasticsearch and Kibana, to try on one machine:
#
#   docker compose -f charts/compose.yaml up --build
#
# Nothing here asks for a token or a password, so every port is published on loopback only.
name: parley

x-parley: &parley
  build:
    context: ..
    dockerfile: charts/Dockerfile
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

# Both services must agree on these.
x-secrets: &secrets
  environment:
    PARLEY_SECRETS: ${PARLEY_SECRETS:-on}
    PARLEY_SECRET_RULES: /etc/parley/secret-rules/rules.yaml
  volumes: ["./compose-rules:/etc/parley/secret-rules:ro"]

services:
  elasticsearch:
    image: elasticsearch:8.19.21
    environment:
      discovery.type: single-node
      cluster.no_master_block: all
      xpack.security.enabled: "false"
      ES_JAVA_OPTS: -Xms1g -Xmx1g
    volumes: ["data:/usr/share/elasticsearch/data"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, curl, -fs, "http://localhost:9200/_cluster/health?wait_for_status=yellow"]
      interval: 5s
      retries: 60

  kibana:
    image: kibana:8.19.21
    environment:
      ELASTICSEARCH_HOSTS: http://elasticsearch:9200
    ports: ["127.0.0.1:5601:5601"]
    restart: unless-stopped
    depends_on:
      elasticsearch: {condition: service_healthy}
    healthcheck:
      test: [CMD, curl, -fs, "http://localhost:5601/api/status"]
      interval: 5s
      retries: 60

  # Both services wait for the store by themselves.
  ingest:
    <<: [*parley, *secrets]
    command: [parley-ingest, "--store=http://elasticsearch:9200", "--http-addr=:4318", "--grpc-addr=:11800", --allow-anonymous]
    ports: ["127.0.0.1:4318:4318", "127.0.0.1:11800:11800"]
    restart: unless-stopped
    stop_grace_period: 30s

  query:
    <<: [*parley, *secrets]
    command: [parley-query, "--store=http://elasticsearch:9200", "--http-addr=:12800", --allow-anonymous]
    ports: ["127.0.0.1:12800:12800"]
    restart: unless-stopped
    stop_grace_period: 30s

  dashboard:
    <<: *parley
    command: [parley, kibana, "--kibana-url=http://kibana:5601"]
    restart: on-failure:5
    depends_on:
      kibana: {condition: service_healthy}

volumes:
  data:
