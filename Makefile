# docs/development.md describes these targets.

PREFIX  ?= $(HOME)/.local
VERSION ?= $(patsubst v%,%,$(shell git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null || echo 0.0.0-dev))
SYSTEMS ?= linux darwin windows
PKGS    ?= ./...
TESTFLAGS ?=

# Go's own build IDs cover every linked source and embedded file, and need no git checkout.
BUILD_ID = $(shell $(EXPERIMENT) CGO_ENABLED=0 go list -trimpath -deps -export -f '{{.BuildID}}' ./cmd/... | cksum | awk '{ printf "%08x", $$1 }')
# Go 1.26's new collector touches a second page of every span, which is a tenth of a sleeping wrapper.
EXPERIMENT = GOEXPERIMENT=$(if $(filter go1.26%,$(shell go env GOVERSION)),nogreenteagc)
GO_BUILD = $(EXPERIMENT) CGO_ENABLED=0 go build -trimpath \
	-ldflags '-s -w -X lazymcp/internal/build.Version=$(VERSION) -X lazymcp/internal/build.ID=$(BUILD_ID)'

# Tools are built outside go.mod. The version is in the path, so a new pin builds a new one.
GOLANGCI_LINT := .cache/tools/github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0/golangci-lint
ACTIONLINT    := .cache/tools/github.com/rhysd/actionlint/cmd/actionlint@v1.7.12/actionlint
GORELEASER    := .cache/tools/github.com/goreleaser/goreleaser/v2@v2.17.0/goreleaser

NODE_MODULES := internal/e2e/node_modules/.package-lock.json
E2E_PKGS = $(sort $(dir $(shell grep -rlE '^//go:build.*e2e' --include='*_test.go' --exclude-dir=node_modules --exclude-dir=.cache .)))

.PHONY: build install test test-windows e2e pictures demo bench dist test-install release lint-workflows lint fmt clean

build:
	$(GO_BUILD) -o bin/ ./cmd/...

install: build
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install -m 755 bin/lazymcp bin/lazymcp-run "$(DESTDIR)$(PREFIX)/bin"

test:
	.ci/clean-env go test -count=1 $(TESTFLAGS) $(PKGS)

test-windows: PKGS = ./backup ./cmd/lazymcp ./rewriter/... ./scanner/... ./service ./wrapper ./wrapper/dev ./wrapper/gateway ./wrapper/npx ./wrapper/process
test-windows:
	.ci/test-windows $(PKGS) $(TESTFLAGS)

e2e: PKGS = $(E2E_PKGS)
e2e: $(NODE_MODULES)
	.ci/clean-env go test -count=1 -tags e2e -timeout 30m -p 1 -exec '"$(CURDIR)/.ci/offline"' $(PKGS) $(TESTFLAGS)

pictures:
	$(MAKE) e2e PKGS=./internal/e2e TESTFLAGS='-run InATerminal -pictures'

demo: build
	$(GO_BUILD) -o .cache/demo/ ./internal/demo ./internal/demoserver
	@PATH="$(CURDIR)/bin:$(CURDIR)/.cache/demo:$$PATH" .cache/demo/demo

# The driver finds the npm packages by its source path, so it is built without -trimpath.
# The subjects are copied, as setup copies ours: a file straight from the linker is slower to map.
bench: $(NODE_MODULES)
	$(GO_BUILD) -o .cache/linked/ ./cmd/... ./internal/bench/bench-...
	mkdir -p .cache/bench && install .cache/linked/* .cache/bench
	go build -o .cache/bench/ ./internal/bench
	.ci/clean-env .ci/offline .cache/bench/bench $(BENCHFLAGS)

lint: $(GOLANGCI_LINT)
	for system in $(SYSTEMS); do \
		echo "lint for $$system"; \
		GOOS=$$system GOLANGCI_LINT_CACHE="$(CURDIR)/.cache/lint" $(GOLANGCI_LINT) run $(PKGS) || exit; \
	done

lint-workflows: $(ACTIONLINT)
	$(ACTIONLINT)

dist: $(GORELEASER)
	go mod download
	$(EXPERIMENT) GOPROXY=off BUILD_ID=$(BUILD_ID) VERSION=$(VERSION) $(GORELEASER) release --snapshot --clean

test-install: dist
	.ci/clean-env go test -count=1 -tags install $(TESTFLAGS) ./internal/demo

# For the release workflow, which provides GITHUB_REPOSITORY and GITHUB_TOKEN.
release: $(GORELEASER)
	$(EXPERIMENT) BUILD_ID=$(BUILD_ID) $(GORELEASER) release --clean

fmt: $(GOLANGCI_LINT)
	$(GOLANGCI_LINT) fmt $(PKGS)

clean:
	rm -rf bin dist .cache internal/e2e/node_modules

.cache/tools/%:
	CGO_ENABLED=0 GOBIN="$(CURDIR)/$(@D)" go install -ldflags '-s -w' $(*D)

$(NODE_MODULES): internal/e2e/package-lock.json
	cd internal/e2e && npm ci --ignore-scripts --no-audit --no-fund
