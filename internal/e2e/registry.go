package e2e

import (
	"archive/tar"
	"compress/gzip"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"lazymcp/internal/testkit"
)

// Npx returns the command line that people put in their configs for the package.
// It works offline in a home that has been through Install.
func (p Package) Npx(args ...string) []string { return append([]string{"npx", "-y", p.Name}, args...) }

// Install points the home's npm at a registry on loopback that has the pinned packages, and
// fills the npx cache as a first use of each would.
func Install(home testkit.Home, packages ...Package) error {
	url, err := registryURL()
	if err != nil {
		return err
	}
	settings := "registry=" + url + "\naudit=false\nfund=false\nupdate-notifier=false\n"
	if err := os.WriteFile(home.Path(".npmrc"), []byte(settings), 0o600); err != nil {
		return err
	}
	for _, p := range packages {
		if out, err := home.Command("npx", "-y", "--package", p.Name, "--call", "true").CombinedOutput(); err != nil {
			return fmt.Errorf("installing %s: %w\n%s", p.Name, err, out)
		}
	}
	return nil
}

var registryURL = sync.OnceValues(func() (string, error) {
	lock, err := os.ReadFile(installed("package-lock.json"))
	if err != nil {
		return "", err
	}
	folders := map[string][]string{} // package name → a folder for each version
	for _, folder := range gjson.GetBytes(lock, "packages.@keys").Array() {
		if at := strings.LastIndex(folder.Str, "node_modules/"); at >= 0 {
			name := strings.TrimPrefix(folder.Str[at:], "node_modules/")
			folders[name] = append(folders[name], folder.Str)
		}
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /-/{folder...}", serveTarball)
	mux.HandleFunc("GET /{name...}", func(w http.ResponseWriter, r *http.Request) {
		serveVersions(w, r, folders[r.PathValue("name")])
	})
	return httptest.NewServer(mux).URL, nil
})

func serveVersions(w http.ResponseWriter, r *http.Request, folders []string) {
	var document string
	for _, folder := range folders {
		manifest, err := os.ReadFile(installed(folder, "package.json"))
		if err != nil {
			continue // an optional package for another system
		}
		version := gjson.GetBytes(manifest, "version").Str
		manifest, _ = sjson.SetBytes(manifest, "dist.tarball", "http://"+r.Host+"/-/"+folder+".tgz")
		document, _ = sjson.Set(document, "name", r.PathValue("name"))
		document, _ = sjson.Set(document, "dist-tags.latest", version)
		document, _ = sjson.SetRaw(document, "versions."+gjson.Escape(version), string(manifest))
	}
	if document == "" {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, document)
}

func serveTarball(w http.ResponseWriter, r *http.Request) {
	files := os.DirFS(installed(strings.TrimSuffix(r.PathValue("folder"), ".tgz")))
	zipped, _ := gzip.NewWriterLevel(w, gzip.NoCompression)
	archive := tar.NewWriter(zipped)
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case name == "node_modules":
			return fs.SkipDir
		case err != nil || entry.IsDir():
			return err
		}
		data, err := fs.ReadFile(files, name)
		if err == nil {
			err = archive.WriteHeader(&tar.Header{Name: path.Join("package", name), Mode: 0o755, Size: int64(len(data))})
		}
		if err == nil {
			_, err = archive.Write(data)
		}
		return err
	})
	if err != nil || archive.Close() != nil || zipped.Close() != nil {
		panic(http.ErrAbortHandler) // so that npm cannot take half an archive for a whole one
	}
}
