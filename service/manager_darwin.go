package service

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"

	kardianos "github.com/kardianos/service"
)

const (
	systemName     = "darwin-launchd"
	controlProgram = "launchctl"
	label          = "lazymcp"
)

// agent, unlike the library's own template, lets a service that was stopped stay so.
const agent = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<!-- Written by "lazymcp service install", format 1. -->
<plist version="1.0">
<dict>
	<key>Label</key>
	<string>{{Name | html}}</string>
	<key>ProgramArguments</key>
	<array>
		<string>{{Path | html}}</string>
		<string>service</string>
		<string>run</string>
	</array>
	<key>EnvironmentVariables</key>
	<dict>
{{range EnvVars}}{{.}}
{{end}}	</dict>
	<key>RunAtLoad</key>
	<true/>
	<key>KeepAlive</key>
	<dict>
		<key>SuccessfulExit</key>
		<false/>
	</dict>
	<key>ProcessType</key>
	<string>Interactive</string>
</dict>
</plist>
`

func (s Service) config() *kardianos.Config {
	return &kardianos.Config{
		Name: label, Executable: s.Path(CLI),
		EnvVars: map[string]string{"HOME": s.home(), "PATH": os.Getenv("PATH")},
		Option:  kardianos.KeyValue{"LaunchdConfig": agent},
	}
}

func (s Service) files() []string {
	return []string{filepath.Join(s.home(), "Library", "LaunchAgents", label+".plist")}
}

// checkManager keeps the library, which ignores HOME, from writing to another home than ours.
func (s Service) checkManager() error {
	if account, err := user.Current(); err == nil && filepath.Clean(account.HomeDir) != s.home() {
		return fmt.Errorf("launchd reads agents from %s, but HOME is %s; run this with your own HOME", account.HomeDir, s.home())
	}
	return nil
}
