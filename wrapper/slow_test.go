//go:build e2e && linux

package wrapper_test

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/shirou/gopsutil/v4/process"

	"lazymcp/internal/e2e"
	"lazymcp/internal/mcptest"
	"lazymcp/internal/mcptest/mock"
	"lazymcp/internal/testkit"
	"lazymcp/wrapper/jsonrpc"
)

func TestAnswersEqualServerEverythings(t *testing.T) {
	home, server := testkit.NewHome(t), e2e.Everything.Program()
	d := mcptest.EverythingDifferential(t)
	d.Direct = func() mcp.Transport { return &mcp.CommandTransport{Command: home.Command(server)} }
	d.Wrapped = func() mcp.Transport {
		return &mcp.CommandTransport{Command: home.Command(testkit.Program(t, "cmd/lazymcp-run"),
			"--name", "everything", "--policy", "idle", "--idle-timeout", "800ms", "--", server)}
	}
	d.Sleep = func() { mcptest.AwaitAsleep(t, home, "everything") }
	d.Run(t)
}

func TestSoak(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"idle", "shared"} {
		t.Run(policy, func(t *testing.T) {
			w := newWorld(t, mock.Script{}, "--policy", policy, "--idle-timeout", "1ms")
			c := w.warm()
			wrapper := &process.Process{Pid: int32(c.Cmd.Process.Pid)}
			soak := func(cycles int) (descriptors int32, memory uint64) {
				for range cycles {
					held := c.Begin(jsonrpc.CallTool, `"name":"hold","arguments":{"quiet":true,"text":"never"}`)
					pid := w.pid(c)
					var ids []string
					for range 100 {
						ids = append(ids, c.Begin(jsonrpc.CallTool, `"name":"echo","arguments":{"quiet":true,"text":"hi"}`))
					}
					for _, id := range ids {
						testkit.Equal(t, mcptest.Text(c.Reply(id)), "hi")
					}
					c.Cancel(held)
					testkit.Eventually(t, "the server is gone", func() bool { return syscall.Kill(pid, 0) != nil })
				}
				w.outlastIdle()
				descriptors, _ = wrapper.NumFDs()
				info, _ := wrapper.MemoryInfo()
				return descriptors, info.RSS
			}
			descriptors, memory := soak(100)
			laterDescriptors, laterMemory := soak(1000)

			// A quit signal makes the runtime list its goroutines.
			testkit.Equal(t, c.Cmd.Process.Signal(syscall.SIGQUIT), nil)
			c.Close()
			goroutines := strings.Count(c.Stderr(), "\ncreated by lazymcp/") + strings.Count(c.Stderr(), "\ncreated by time.")
			summary := fmt.Sprintf("descriptors %d → %d, memory %d → %d kB, %d goroutines of ours", descriptors, laterDescriptors, memory>>10, laterMemory>>10, goroutines)
			t.Log(summary)
			if laterDescriptors > descriptors || laterMemory > memory+3<<20 || goroutines > 3 {
				t.Fatal(summary)
			}
		})
	}
}

func TestMessageAtTheLimitPassesBothWays(t *testing.T) {
	privateAndShared(t, mock.Script{}, func(w *world) {
		c := w.warm()
		text := string(bytes.Repeat([]byte("x"), jsonrpc.MaxMessage-200))
		members := `"name":"echo","arguments":{"quiet":true,"text":"` + text + `"}`
		for _, id := range []string{c.Begin(jsonrpc.CallTool, members), c.Begin(jsonrpc.CallTool, members)} {
			testkit.Equal(w, mcptest.Text(c.Reply(id)) == text, true)
		}
		testkit.Eventually(w, "the wrapper has given the memory back", func() bool {
			info, _ := (&process.Process{Pid: int32(c.Cmd.Process.Pid)}).MemoryInfo()
			return info.RSS < 16<<20
		})
	})
}

func TestServerAskedOnlyForListsStopsUnderKeep(t *testing.T) {
	w := newWorld(t, mock.Script{})
	c := w.open()
	w.awaitAsleep()
	c.WantTools("echo")
	w.wantStarts(1)
}

func TestResourcesAreReplayedOnlyAsASessionOpens(t *testing.T) {
	w := newWorld(t, mock.Script{})
	c := w.open()
	c.Result(jsonrpc.ListResources, "")
	c.Close()
	c = w.open()
	c.Result(jsonrpc.ListResources, "")
	w.wantStarts(1)
	testkit.Eventually(t, "the list is fetched live", func() bool {
		c.Result(jsonrpc.ListResources, "")
		return w.server.Starts() == 2
	})
}

func TestOldFilesArePruned(t *testing.T) {
	w := newWorld(t, mock.Script{})
	old := []string{w.home.Write(t, ".lazymcp/logs/old.log", ""), w.home.Write(t, ".lazymcp/catalogs/"+strings.Repeat("a", 32)+"/b", "")}
	for _, path := range old {
		testkit.Equal(t, os.Chtimes(path, time.Time{}, time.Now().AddDate(0, -2, 0)), nil)
	}
	w.open().Call("echo", "")
	testkit.Eventually(t, "they are gone", func() bool {
		return !slices.ContainsFunc(old, func(path string) bool { _, err := os.Stat(path); return err == nil })
	})
	w.open()
	w.wantStarts(1)
}
