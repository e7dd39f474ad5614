version: "2"

run:
  build-tags: [e2e, install]
  allow-serial-runners: true

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - dupl
    - durationcheck
    - errname
    - errorlint
    - exptostd
    - gocheckcompilerdirectives
    - gochecknoinits
    - gocognit
    - gocritic
    - intrange
    - mirror
    - misspell
    - modernize
    - nilnesserr
    - nolintlint
    - nosprintfhostport
    - predeclared
    - reassign
    - revive
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      # Nothing useful can be done when a message for a person cannot be printed.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    gocognit:
      min-complexity: 30
    govet:
      enable: [nilness, unusedwrite]
    misspell:
      # The protocol's own spelling.
      ignore-rules: [cancelled]
    nolintlint:
      require-explanation: true
      require-specific: true
      # A directive may be needed on one system only.
      allow-unused: true
    thelper:
      test: { begin: false }
      tb: { begin: false }
      benchmark: { begin: false }
  exclusions:
    paths: [node_modules]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [lazymcp]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
