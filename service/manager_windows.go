package service

import (
	"errors"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"

	"lazymcp/wrapper/process"
)

// A Windows service would run people's servers as LocalSystem, so this is an entry that starts at their login.
const (
	runKey   = `Software\Microsoft\Windows\CurrentVersion\Run`
	runValue = "lazymcp"
)

// Offered says whether this system may have a manager for the service.
func Offered() bool { return true }

func (s Service) checkManager() error { return nil }

// refuseBorrowedRights lets an account that has only an administrator's rights go on.
func refuseBorrowedRights() error {
	token := windows.GetCurrentProcessToken()
	if !token.IsElevated() {
		return nil
	}
	ordinary, err := token.GetLinkedToken()
	if err != nil {
		return nil //nolint:nilerr // it has no other
	}
	_ = ordinary.Close()
	return errors.New("the service is your own, and must not run your servers as administrator; use an ordinary terminal")
}

func (s Service) definition() string { return `HKCU\` + runKey + `\` + runValue }

// loginCommand ends at once, and with it the console window that Windows gives it.
func (s Service) loginCommand() string { return `"` + s.Path(CLI) + `" service start` }

// Installed says whether this home has the service.
func (s Service) Installed() bool {
	key, err := registry.OpenKey(registry.CURRENT_USER, runKey, registry.QUERY_VALUE)
	if err != nil {
		return false
	}
	defer func() { _ = key.Close() }()
	command, _, _ := key.GetStringValue(runValue)
	return command == s.loginCommand()
}

func changeRunKey(change func(registry.Key) error) error {
	key, _, err := registry.CreateKey(registry.CURRENT_USER, runKey, registry.SET_VALUE)
	if err != nil {
		return err
	}
	return errors.Join(change(key), key.Close())
}

func (s Service) register() error {
	had := s.Installed()
	err := changeRunKey(func(key registry.Key) error { return key.SetStringValue(runValue, s.loginCommand()) })
	if err == nil && !s.Supervised() {
		if err = s.launch(); err != nil && !had {
			return errors.Join(err, s.unregister())
		}
	}
	return err
}

func (s Service) unregister() error {
	return changeRunKey(func(key registry.Key) error { return key.DeleteValue(runValue) })
}

func (s Service) launch() error {
	return process.Detach(s.Path(CLI), []string{"service", "run"}, os.Environ(), s.home(), nil)
}

func inBackground(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
}
