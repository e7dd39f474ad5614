package process

import (
	"fmt"
	"strings"
	"testing"

	"lazymcp/internal/testkit"
)

// wrap puts the real lazymcp-run in front of a server, and wakes it with a call.
func (s stage) wrap(server []string, flags ...string) outsider {
	s.t.Helper()
	argv := append([]string{testkit.Program(s.t, "cmd/lazymcp-run")}, flags...)
	wrapper := s.outside(append(append(argv, "--"), server...))
	for _, message := range []string{
		`"id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"c","version":"1"}}`,
		`"method":"notifications/initialized"`,
		`"id":2,"method":"tools/call","params":{"name":"t"}`,
	} {
		fmt.Fprintf(wrapper.stdin, `{"jsonrpc":"2.0",%s}`+"\n", message)
		if !strings.HasPrefix(message, `"id"`) {
			continue
		}
		if answer, err := wrapper.stdout.ReadString('\n'); !strings.Contains(answer, `"result"`) {
			s.t.Fatalf("got %q, %v", answer, err)
		}
	}
	return wrapper
}

func TestNoOrphansHoweverTheWrapperEnds(t *testing.T) {
	t.Parallel()
	ends := signalEnds()
	ends["end of input"] = func(w outsider) error { return w.stdin.Close() }
	ends["killed"] = func(w outsider) error { return w.Kill() }
	for name, end := range ends {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newStage(t)
			wrapper := s.wrap(s.stubbornTree())
			pids := s.signed("launcher", "server")
			if err := end(wrapper); err != nil {
				t.Fatal(err)
			}
			s.awaitGone(append(pids, wrapper.Pid))
		})
	}
}

func TestContainerDoesNotOutliveAnIdleStopOrAKilledWrapper(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"idle", "keep"} {
		t.Run(policy, func(t *testing.T) {
			t.Parallel()
			s := newStage(t)
			if server := s.engine("docker", "image"); policy == "idle" {
				s.wrap(server, "--policy", "idle", "--idle-timeout", "50ms")
			} else {
				kill(t, s.wrap(server).Pid)
			}
			s.awaitGone(s.signed("client", "container"))
		})
	}
}
