VERSION ?= $(shell git describe --tags --always --dirty)
BIN     := $(CURDIR)/bin
export PATH := $(BIN):$(PATH)

TEMPL       := github.com/a-h/templ/cmd/templ@v0.3.1118
LINTER      := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
STRIPE_MOCK := github.com/stripe/stripe-mock@v0.208.0
MAILPIT     := 1.30.1
BENCH       ?= Gateway|Memory|TwoNodes|Session|Users

.PHONY: help build demo generate test test-tools test-more test-all lint bench bench-scale bench-portkey

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/farecap
	go build -o bin/farecap ./cmd/farecap

demo: build ## Serve sample tenants from a throwaway folder, with no keys
	bin/farecap demo

generate: bin/templ ## Turn the .templ files into Go
	templ generate

test: ## Run the tests on SQLite; those that need a missing program are skipped
	go test -count=1 ./...

# The other packages have no queries of their own, and the browser tests take minutes.
DATABASE_TESTS = $(shell go list ./... | grep -vE '/(budget|docs|test/e2e/.*|test/(apptest|browser|fakeprovider|gatewaytest|ledgertest|testkit)|ledger/rules|gateway/(wire|offline)|workflows/source|internal/.*)$$')

test-tools: bin/stripe-mock bin/mailpit node_modules test/compat/node_modules test/oidcserver/node_modules ## Install what some tests need, and are skipped without

test-more: export FARECAP_TEST_ALL = 1
# The tests that crash PostgreSQL start a server of their own.
test-more: export POSTGRES_OPTIONS = -c fsync=off -c full_page_writes=off -c wal_level=minimal -c max_wal_senders=0
test-more: build test-tools ## Run the tests on a throwaway PostgreSQL, and with real clients and servers
	FARECAP_TEST_BINARY=$(BIN)/farecap scripts/with-postgres go test -count=1 $(DATABASE_TESTS)
	cd test/compat && go test -count=1 ./...

test-all: test-tools ## Run test, with no program allowed to be missing, and then test-more
	FARECAP_TEST_ALL=1 $(MAKE) test
	$(MAKE) test-more

lint: bin/golangci-lint node_modules generate ## Run the linters, and check that the generated code is current
	git diff --exit-code --stat -- '*_templ.go'
	golangci-lint run ./...
	cd test/compat && golangci-lint run ./...
	npm run --silent lint

# Peers listen on every interface, so they run where only loopback exists. That needs root.
LOOPBACK_ONLY = unshare --net sh -c 'ip link set lo up && exec "$$@"' --

bench: ## Measure the gateway beside a bare reverse proxy (BENCH=Gateway/stream picks rows; PEER=path adds a GoModel binary)
	go vet ./test/bench # Fetches the modules while there is a network.
	PEER=$(abspath $(PEER)) $(if $(PEER),$(LOOPBACK_ONLY)) \
		scripts/with-postgres go test ./test/bench -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 30m

bench-scale: ## Measure pages, lists and commands on a small ledger and a large one
	go test ./test/bench -run '^$$' -bench Scale -benchtime 1x -timeout 60m

bench-portkey: ## Measure Portkey's gateway too, where only loopback exists (needs npm, and root for unshare)
	npm install --prefix bin/portkey --ignore-scripts @portkey-ai/gateway@1.15.2
	PORTKEY=$(BIN)/portkey/node_modules/@portkey-ai/gateway/build/start-server.js \
		$(LOOPBACK_ONLY) go test ./test/bench -run '^$$' -bench Portkey -benchtime 1x

include operations.mk

node_modules test/compat/node_modules test/compat/agents/node_modules test/oidcserver/node_modules: %node_modules: %package-lock.json
	cd $(@D) && npm ci --ignore-scripts --no-audit --no-fund
	touch $@

bin/templ:
	GOBIN=$(BIN) go install $(TEMPL)

bin/golangci-lint:
	GOBIN=$(BIN) go install $(LINTER)

bin/stripe-mock:
	GOBIN=$(BIN) go install $(STRIPE_MOCK)

# conda-forge's build saves compiling it.
bin/mailpit:
ifneq ($(shell command -v micromamba),)
	micromamba create -q -y -p $(BIN)/mailpit-env -c conda-forge mailpit=$(MAILPIT)
	ln -sf mailpit-env/bin/mailpit $@
else
	GOBIN=$(BIN) go install github.com/axllent/mailpit@v$(MAILPIT)
endif
