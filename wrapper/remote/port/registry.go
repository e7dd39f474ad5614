package port

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"lazymcp/internal/state"
	"lazymcp/wrapper/catalog"
	"lazymcp/wrapper/remote"
)

const (
	// FirstPort is where the search for a port to register URLs at begins.
	FirstPort = 54300
	lastPort  = 65535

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
	for port := FirstPort; port < FirstPort+1000; port++ {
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

// Unregister undoes Register, for every entry with that local URL. One that is not registered is no error.
func Unregister(dir state.Dir, local string) error {
	path, _, err := registrationPath(dir, local)
	if err == nil {
		if err = os.Remove(path); errors.Is(err, fs.ErrNotExist) {
			return nil
		}
	}
	return err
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
