package port

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"lazymcp/internal/state"
	"lazymcp/wrapper/catalog"
	"lazymcp/wrapper/remote"
)

const (
	// FirstPort is where the search for a port to register URLs at begins.
	FirstPort = 54300
	// LastChosen is where it ends.
	LastChosen = FirstPort + 999
	lastPort   = 65535

	registryFolder  = "ports"
	registryVersion = 1
)

// registration is a file that lets a port serve one URL. The file is named for the URL's salted
// hash, and the URL is stored nowhere: it may hold a key, and each request brings it along.
type registration struct {
	Version int    `json:"schema_version"`
	Name    string `json:"name"`
	Port    int    `json:"port"`
	hash    string
}

// Choose returns the port for new registrations: the one that others have, or else the first that is free.
// It writes nothing.
func Choose(dir state.Dir) (int, error) {
	if others := registrations(dir); len(others) > 0 {
		return others[0].Port, nil
	}
	var err error
	for port := FirstPort; port <= LastChosen; port++ {
		l, failure := listen(port)
		if err = failure; err == nil {
			return port, l.Close()
		}
	}
	return 0, err
}

// Register has the resident daemon serve a local URL, from its next start or daemon.RefreshPorts.
// The name is the server's in status and logs.
func Register(dir state.Dir, name, local string) error {
	path, port, err := registrationPath(dir, local)
	if err != nil {
		return err
	}
	data, _ := json.Marshal(registration{Version: registryVersion, Name: name, Port: port}) // these types cannot fail
	return state.WriteFile(path, append(data, '\n'))
}

// AnyRegistered says whether any URL is registered.
func AnyRegistered(dir state.Dir) bool { return len(registrations(dir)) > 0 }

// IsRegistered says whether a local URL is. With none registered it makes no salt.
func IsRegistered(dir state.Dir, local string) bool {
	if _, err := os.Stat(dir.Path(registryFolder)); err != nil {
		return false
	}
	path, _, _ := registrationPath(dir, local)
	_, err := os.Stat(path)
	return err == nil
}

// KeepOnly undoes Register for all but some local URLs, and says whether there were others.
func KeepOnly(dir state.Dir, locals []string) (removed bool) {
	keep := map[string]bool{}
	for _, local := range locals {
		path, _, _ := registrationPath(dir, local)
		keep[path] = true
	}
	files, _ := os.ReadDir(dir.Path(registryFolder))
	for _, file := range files {
		if path := dir.Path(registryFolder, file.Name()); !keep[path] && os.Remove(path) == nil {
			removed = true
		}
	}
	return removed
}

func registrationPath(dir state.Dir, local string) (path string, port int, err error) {
	port, original, ok := ParseLocalURL(local)
	if !ok {
		return "", 0, errors.New("this is not the URL of a local port")
	}
	u, err := remote.ParseURL(original)
	if err != nil {
		return "", 0, err
	}
	return dir.Path(registryFolder, fmt.Sprintf("%d-%s.json", port, hashURL(catalog.LoadSalt(dir), u))), port, nil
}

// registrations returns those that can be read. A damaged one must not take the others down, and Check finds it.
func registrations(dir state.Dir) []registration {
	files, _ := os.ReadDir(dir.Path(registryFolder))
	var all []registration
	for _, file := range files {
		var r registration
		data, _ := os.ReadFile(dir.Path(registryFolder, file.Name()))
		_, hash, named := strings.Cut(strings.TrimSuffix(file.Name(), ".json"), "-")
		if named && json.Unmarshal(data, &r) == nil && r.Version == registryVersion && r.Port > 0 && !strings.HasPrefix(file.Name(), ".") {
			r.hash = hash
			all = append(all, r)
		}
	}
	return all
}
