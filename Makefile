# `make build` and `make run` need only Go. See docs/internals/development.md for the rest.

PREFIX ?= /usr/local
VERSION ?= $(shell git describe --always --dirty --abbrev=12 2>/dev/null || echo unknown)

# Builds and tests use one setting, so that they share compiled packages.
export CGO_ENABLED ?= 0

COMMANDS := ./ingest/cmd/parley-ingest ./query/cmd/parley-query ./query/cmd/parley
STAMP := -X parley/shared/service.version=$(VERSION)
# ENGINE is the throwaway node: elasticsearch (8.19), elasticsearch-8.13 or opensearch.
ENGINE ?= elasticsearch
ON_NODE := bin/with-store -engine $(ENGINE) PARLEY_TEST_STORE
WITH_STORE := PARLEY_TEST_BIN="$$PWD/bin" $(ON_NODE)
GO_TEST := go test -count=1 -parallel=4 -timeout=25m

# Pointer checks find nothing in SQLite's translated C, and make it three times slower.
RACE := -race -gcflags=modernc.org/...=-d=checkptr=0
# CONCURRENT is the product's packages that synchronize goroutines.
CONCURRENT = $(sort $(shell go list -f '{{range .Imports}}{{if eq . "sync" "sync/atomic" "golang.org/x/sync/errgroup"}}{{$$.ImportPath}} {{end}}{{end}}' ./shared/... ./ingest/... ./query/...))
# RACE_ON_CLUSTER picks the end-to-end tests that most overlap their calls to a cluster.
RACE_ON_CLUSTER := AnyOrder|EveryReplica|Build|LongConversation|AbandonedViews|NeitherOrder|KilledDeletion|StalledSweep

.PHONY: build with-store run run-es test test-fast test-race test-store lint soak bench install dist help

build: ## Build bin/parley-ingest, bin/parley-query and bin/parley
	CGO_ENABLED=0 go build -ldflags '$(STAMP)' -o bin/ $(COMMANDS)

with-store: build
	go build -o bin/ ./e2e/with-store

run: build ## Serve sample conversations from SQLite
	bin/parley up --demo --store sqlite:parley.db

run-es: with-store ## The same on a throwaway Elasticsearch node, or on PARLEY_STORE
	bin/with-store -engine $(ENGINE) PARLEY_STORE bin/parley up --demo

test: with-store ## Run every test, on a throwaway Elasticsearch node or on PARLEY_TEST_STORE
	$(WITH_STORE) $(GO_TEST) $(ARGS) work

test-fast: build ## Run the tests that need only Go, on SQLite
	PARLEY_TEST_BIN="$$PWD/bin" PARLEY_TEST_STORE= $(GO_TEST) -short $(ARGS) work

# A program built with -race otherwise sleeps for a second as it exits.
test-race: export GORACE := atexit_sleep_ms=0
test-race: export PARLEY_TEST_BIN := $(CURDIR)/bin/race
test-race: with-store ## Run concurrent packages and the binaries under the race detector, which needs a C compiler
	CGO_ENABLED=1 go build $(RACE) -o bin/race/ $(COMMANDS)
	CGO_ENABLED=1 PARLEY_TEST_STORE= $(GO_TEST) $(RACE) -vet=off -short $(CONCURRENT)
	PARLEY_TEST_STORE= $(GO_TEST) -short ./e2e
	$(ON_NODE) $(GO_TEST) -run '$(RACE_ON_CLUSTER)' -skip /sqlite ./e2e

test-store: with-store ## Run the store's suite, the main job and an upgrade, to try another ENGINE or PARLEY_TEST_STORE
	$(WITH_STORE) sh -c '$(GO_TEST) ./shared/store/elastic && $(GO_TEST) -run "Conformance|EveryTransport|List|EarlierRelease|ErasureOnACluster" ./e2e'

lint: ## Run go vet and golangci-lint
	go vet work
	prefix=$$(e2e/scripts/tool golangci-lint) && "$$prefix/bin/golangci-lint" run ./shared/... ./ingest/... ./query/... ./e2e/...

soak: with-store ## Push and read through 1,000 faults, then check every file; ARGS='-nodes 3' upsets nodes too
	$(if $(findstring -nodes,$(ARGS)),PARLEY_TEST_BIN="$$PWD/bin",$(WITH_STORE)) go run ./e2e/soak $(ARGS)

bench: with-store ## Measure the binaries against yardsticks from the same run
	$(WITH_STORE) go run ./e2e/bench $(ARGS)

install: build ## Copy the three binaries to PREFIX/bin
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install -m 0755 bin/parley-ingest bin/parley-query bin/parley "$(DESTDIR)$(PREFIX)/bin"

dist: ## Write archives for Linux and macOS, the chart and checksums to dist/
	e2e/scripts/dist '$(VERSION)' '$(STAMP)' $(COMMANDS)

help: ## Show this list
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-11s %s\n", $$1, $$2 }' Makefile
