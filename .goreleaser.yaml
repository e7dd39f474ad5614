# Run through `make dist` or `make release`, which set BUILD_ID.
version: 2
project_name: lazymcp

env:
  - CGO_ENABLED=0
  - HOMEPAGE={{ if not .IsSnapshot }}{{ .Env.GITHUB_SERVER_URL }}/{{ .Env.GITHUB_REPOSITORY }}{{ end }}

snapshot:
  version_template: "{{ .Env.VERSION }}"

builds:
  - &program
    id: lazymcp
    binary: lazymcp
    main: ./cmd/lazymcp
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: -s -w -X lazymcp/internal/build.Version={{ .Version }} -X lazymcp/internal/build.ID={{ .Env.BUILD_ID }}
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *program
    id: lazymcp-run
    binary: lazymcp-run
    main: ./cmd/lazymcp-run

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]

nfpms:
  - formats: [deb]
    description: &description Start MCP servers on first use instead of in every client session
    maintainer: The lazymcp project
    homepage: &homepage "{{ .Env.HOMEPAGE }}"
    section: utils

checksum:
  name_template: checksums.txt

# The manifests are attached to the release, and pushed to no tap or bucket.
# A formula, because macOS quarantines a cask's programs unless they are notarised.
brews:
  - description: *description
    homepage: *homepage
    url_template: &url >-
      {{ if .IsSnapshot }}file://{{ .Env.PWD }}/dist{{ else -}}
      {{ .Env.HOMEPAGE }}/releases/download/{{ .Tag }}{{ end }}/{{ .ArtifactName }}
    repository: { name: unused }
    skip_upload: true
    extra_install: generate_completions_from_executable(bin/"lazymcp", "completion")
    test: system bin/"lazymcp", "--version"

scoops:
  - description: *description
    homepage: *homepage
    url_template: *url
    repository: { name: unused }
    skip_upload: true

release:
  prerelease: auto
  extra_files:
    - glob: dist/homebrew/lazymcp.rb
    - glob: dist/scoop/lazymcp.json
