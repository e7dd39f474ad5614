package service

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"lazymcp/internal/state"
	"lazymcp/wrapper/daemon"
)

// LogName is the name under which `lazymcp logs` has the service's log.
const LogName = "service"

const (
	settingsVersion = 1
	// patience bounds a wait for the service to start or to stop.
	patience = 10 * time.Second
	glance   = 20 * time.Millisecond
)

// Service is the user's own systemd unit, launchd agent or login entry. It runs Supervise.
type Service struct{ Programs }

// Settings say what the service does besides keeping the daemon resident.
type Settings struct {
	Version      int    `json:"version"`
	DaemonConfig string `json:"daemon_config,omitempty"`
	Watch        bool   `json:"watch,omitempty"`
	// Env has the variables of the installer's shell that a login does not set, as NAME=value.
	Env []string `json:"env,omitempty"`
}

// carried returns the variables that lead to the clients' configs and to remote servers.
func carried() (env []string) {
	for _, name := range []string{
		"CODEX_HOME", "CLAUDE_CONFIG_DIR", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME", "SSL_CERT_FILE", "SSL_CERT_DIR",
		"HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy",
	} {
		if value := os.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

func (s Service) home() string         { return filepath.Dir(string(s.State)) }
func (s Service) settingsPath() string { return s.State.Path("service.json") }

// pidPath exists for as long as the service should run. lockPath is locked for as long as it does.
func (s Service) pidPath() string  { return s.State.Path("run", "service.pid") }
func (s Service) lockPath() string { return s.State.Path("run", "service.lock") }

// Settings returns those of the last install, or the defaults.
func (s Service) Settings() (settings Settings, err error) {
	data, err := os.ReadFile(s.settingsPath())
	if err == nil {
		err = json.Unmarshal(data, &settings)
	}
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return Settings{}, fmt.Errorf("cannot read %s: %w; run `lazymcp service install` again", s.settingsPath(), err)
	case settings.Version > settingsVersion:
		return Settings{}, fmt.Errorf("%s was written by a newer lazymcp; upgrade this one", s.settingsPath())
	}
	return settings, nil
}

// Check says why the service could not be installed with these settings. It writes nothing.
func (s Service) Check(settings Settings) error {
	if err := refuseBorrowedRights(); err != nil {
		return err
	}
	if settings.DaemonConfig != "" {
		config, err := daemon.ReadConfig(settings.DaemonConfig)
		if err != nil {
			return err
		}
		if config.Socket != "" {
			return fmt.Errorf("%s names a socket, but the service uses the default one; remove \"socket\" there, and --socket from `lazymcp client`", config.Path)
		}
		if err := config.Check(); err != nil {
			return err
		}
	}
	return s.checkManager()
}

// Install installs the programs and the service, or changes its settings, and starts it.
// After an error the service is as it was. The caller has run Check, and holds setup's lock.
func (s Service) Install(settings Settings) (err error) {
	if settings.DaemonConfig != "" {
		if settings.DaemonConfig, err = filepath.Abs(settings.DaemonConfig); err != nil {
			return err
		}
	}
	old, stamp := s.Status(), s.stamp()
	if _, absent := os.Stat(s.State.Path("bin")); errors.Is(absent, fs.ErrNotExist) {
		defer func() {
			if err != nil {
				_ = os.RemoveAll(s.State.Path("bin"))
			}
		}()
	}
	if err := s.Programs.Install(); err != nil {
		return err
	}
	settings.Version, settings.Env = settingsVersion, carried()
	data, _ := json.MarshalIndent(settings, "", "  ") // these types cannot fail
	before, _ := os.ReadFile(s.settingsPath())
	if text := string(data) + "\n"; text != string(before) {
		if err := state.WriteFile(s.settingsPath(), []byte(text)); err != nil {
			return err
		}
	}
	if err := s.register(); err != nil {
		return errors.Join(fmt.Errorf("cannot install the service: %w", err), putBack(s.settingsPath(), before))
	}
	if old.Running && s.stamp() != stamp {
		Await(func() bool { return s.Status().PID != old.PID })
	}
	s.awaitDaemon()
	return nil
}

// awaitDaemon gives a service that has just been started the time to answer.
func (s Service) awaitDaemon() (running bool) {
	began := time.Now()
	Await(func() bool {
		running = s.Status().Running
		return running || time.Since(began) > patience/4 && !s.Supervised()
	})
	return running
}

// putBack gives a file the content that it had, where nil is none.
func putBack(path string, before []byte) error {
	if before != nil {
		return state.WriteFile(path, before)
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Uninstall stops and removes the service. The caller has restored the URLs that need it.
func (s Service) Uninstall() error {
	if err := refuseBorrowedRights(); err != nil {
		return err
	}
	if err := errors.Join(s.halt(), s.unregister()); err != nil {
		return fmt.Errorf("cannot remove the service: %w", err)
	}
	return putBack(s.settingsPath(), nil)
}

func (s Service) controllable() error {
	if err := refuseBorrowedRights(); err != nil || s.Installed() {
		return err
	}
	return errors.New("the service is not installed; run `lazymcp service install`")
}

// Start starts the service, unless it is running.
func (s Service) Start() error {
	if err := s.controllable(); err != nil || s.Status().Running {
		return err
	}
	// It may be on its way out, or resting after a failure.
	if err := s.halt(); err != nil {
		return err
	}
	if err := s.launch(); err != nil || s.awaitDaemon() {
		return err
	}
	return errors.New("the service's daemon has not come up; `lazymcp logs " + LogName + "` may say why")
}

// Stop stops the service until it is started or the user logs in again.
func (s Service) Stop() error {
	if err := s.controllable(); err != nil {
		return err
	}
	return s.halt()
}

// halt needs no service manager, since Windows has none for a user. A manager does not restart what ends in success.
func (s Service) halt() error {
	if !Await(func() bool { return putBack(s.pidPath(), nil) == nil && !s.Supervised() }) {
		return errors.New("the service did not stop; see `lazymcp logs " + LogName + "`")
	}
	return nil
}

// Supervised says whether the service runs, though its daemon may be starting or failing.
func (s Service) Supervised() bool {
	lock := flock.New(s.lockPath(), flock.SetFlag(os.O_RDONLY))
	defer func() { _ = lock.Close() }()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// Await waits for something that the service should bring about, and says whether it came.
func Await(holds func() bool) bool {
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(glance) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// Status is how the service stands.
type Status struct {
	Installed bool `json:"installed"`
	// Running says that its daemon answers.
	Running      bool   `json:"running"`
	PID          int    `json:"pid,omitempty"` // of the daemon
	Definition   string `json:"definition,omitempty"`
	DaemonConfig string `json:"daemon_config,omitempty"`
	Watch        bool   `json:"watch"`
}

// Status asks the daemon itself, which a service manager's word cannot replace.
func (s Service) Status() Status {
	if !s.Installed() {
		return Status{}
	}
	settings, _ := s.Settings() // a service that cannot read them is not running, and its log says why
	status := Status{Installed: true, Definition: s.definition(), DaemonConfig: settings.DaemonConfig, Watch: settings.Watch}
	if info := daemon.OfService(s.State); info != nil {
		status.Running, status.PID = true, info.PID
	}
	return status
}
