package service

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	kardianos "github.com/kardianos/service"
)

const (
	systemName     = "linux-systemd"
	controlProgram = "systemctl"
	unitName       = "lazymcp.service"
)

// unit takes its values quoted, which the library's own template does not do.
const unit = `# Written by "lazymcp service install", format 1.
[Unit]
Description=lazymcp: shared MCP servers and local ports

[Service]
Type=exec
ExecStart={{range Arguments}}{{.}} {{end}}service run
{{range EnvVars}}{{.}}
{{end}}KillMode=mixed
# One server that runs out of memory must not end the others.
OOMPolicy=continue
Restart=on-failure
RestartSec=3

[Install]
WantedBy=default.target
`

func (s Service) config() *kardianos.Config {
	return &kardianos.Config{
		Name:      strings.TrimSuffix(unitName, ".service"),
		Arguments: []string{quote(s.Path(CLI))},
		EnvVars:   map[string]string{"HOME": quote(s.home()), "PATH": quote(os.Getenv("PATH"))},
		Option:    kardianos.KeyValue{"SystemdScript": unit},
	}
}

// quote writes a program's path or a variable's value. In neither does systemd expand a $.
func quote(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%", "\n", `\n`, "\r", `\r`).Replace(text) + `"`
}

// files returns the unit, and the link that enables it.
func (s Service) files() []string {
	dir := filepath.Join(s.home(), ".config", "systemd", "user")
	return []string{filepath.Join(dir, unitName), filepath.Join(dir, "default.target.wants", unitName)}
}

func (s Service) checkManager() error {
	var complaint strings.Builder
	cmd := exec.Command(controlProgram, "--user", "show-environment")
	cmd.Stderr = &complaint
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("there is no systemd for this user to run the service (%s); wrapped commands work without it",
			cmp.Or(strings.TrimSpace(complaint.String()), err.Error()))
	}
	return nil
}
