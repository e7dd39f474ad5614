package remote

import (
	"errors"
	"flag"
	"fmt"
	"net/http"
	"strings"

	"lazymcp/wrapper"
)

// Flags are the options of a command line that name a remote server.
type Flags struct {
	url, protocol string
	headers       []string
}

// Register adds the flags to a set.
func (f *Flags) Register(set *flag.FlagSet) {
	set.StringVar(&f.url, "url", "", "stand in for the remote server at this `URL`, in place of a command")
	set.StringVar(&f.protocol, "protocol", "", "the remote server's `transport`: streamable-http (the default) or sse")
	// Spec checks it, since an error from here would be shown with the value.
	set.Func("header", "send a `header`, as 'Name: value'; $VARIABLE in the value is read from the environment; repeatable", func(header string) error {
		f.headers = append(f.headers, header)
		return nil
	})
}

// Spec applies the flags to base.
func (f *Flags) Spec(base wrapper.Spec) (wrapper.Spec, error) {
	spec := base
	switch {
	case f.url == "" && (f.protocol != "" || f.headers != nil):
		return spec, errors.New("--header and --protocol need --url")
	case f.url == "":
		return spec, nil
	case f.protocol != "" && f.protocol != "streamable-http" && f.protocol != "http" && f.protocol != "sse":
		return spec, fmt.Errorf("unknown protocol %q; use streamable-http or sse", f.protocol)
	}
	var err error
	if spec.URL, err = wrapper.Expand(f.url, base.Env); err != nil {
		return spec, fmt.Errorf("--url: %w", err)
	}
	spec.SSE, spec.Headers = f.protocol == "sse", map[string]string{}
	for _, header := range f.headers {
		name, value, found := strings.Cut(header, ":")
		if name = http.CanonicalHeaderKey(strings.TrimSpace(name)); !found || !isToken(name) {
			return spec, errors.New("--header takes 'Name: value'")
		}
		if _, twice := spec.Headers[name]; twice {
			return spec, fmt.Errorf("--header %s is given twice; join the values with a comma", name)
		}
		if value, err = wrapper.Expand(value, base.Env); err != nil {
			return spec, fmt.Errorf("--header %s: %w", name, err)
		}
		spec.Headers[name] = strings.TrimSpace(value)
	}
	return spec, nil
}
