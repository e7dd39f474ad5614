//go:build unix

package service

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	kardianos "github.com/kardianos/service"
)

// Offered says whether this system may have a manager for the service. It runs nothing.
func Offered() bool {
	_, err := exec.LookPath(controlProgram)
	return err == nil
}

// refuseBorrowedRights lets a login that really is root's have a user service, like any other.
func refuseBorrowedRights() error {
	if lender := cmp.Or(os.Getenv("SUDO_UID"), os.Getenv("PKEXEC_UID"), os.Getenv("DOAS_USER"), "0"); os.Geteuid() == 0 && lender != "0" {
		return errors.New("the service is your own, and must not run your servers as root; run this without sudo")
	}
	return nil
}

// Installed says whether this home has the service.
func (s Service) Installed() bool {
	_, err := os.Stat(s.definition())
	return err == nil
}

// manager does not let the library choose, as all that it would fall back to are system-wide.
func (s Service) manager() (kardianos.Service, error) {
	config := s.config()
	config.Option["UserService"] = true
	for _, system := range kardianos.AvailableSystems() {
		if system.String() == systemName {
			return system.New(nil, config)
		}
	}
	return nil, kardianos.ErrNoServiceSystemDetected
}

// register makes up for the library's Install, which refuses a second time and leaves its file after a failure.
func (s Service) register() error {
	manager, err := s.manager()
	if err != nil {
		return err
	}
	before, _ := os.ReadFile(s.definition())
	if err := putBack(s.definition(), nil); err != nil {
		return err
	}
	if err = manager.Install(); err == nil {
		if after, _ := os.ReadFile(s.definition()); bytes.Equal(after, before) && s.Supervised() {
			return nil
		}
		if err = s.launch(); err == nil {
			return nil
		}
	}
	err = fmt.Errorf("%s failed: %w", controlProgram, err)
	if before == nil {
		return errors.Join(err, s.unregister())
	}
	return errors.Join(err, putBack(s.definition(), before))
}

// unregister also works where the manager has gone, as in a home that was copied into a container.
func (s Service) unregister() error {
	if manager, err := s.manager(); err == nil && s.checkManager() == nil {
		_, _ = manager.Stop(), manager.Uninstall()
	}
	var err error
	for _, path := range s.files() {
		err = errors.Join(err, putBack(path, nil))
	}
	return err
}

func (s Service) launch() error {
	manager, err := s.manager()
	if err = cmp.Or(err, s.checkManager()); err != nil {
		return err
	}
	_ = manager.Stop() // launchd will not load an agent that is loaded, even one that has ended
	return manager.Start()
}

func (s Service) definition() string { return s.files()[0] }

func inBackground(cmd *exec.Cmd) {
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
}
