apiVersion: v2
name: parley
description: Stores the conversations of AI agents in Elasticsearch and serves them back, verified
type: application
version: 0.2.0
# `make dist` replaces this with the commit.
appVersion: dev
keywords: [ai-agents, opentelemetry, skywalking, elasticsearch]
