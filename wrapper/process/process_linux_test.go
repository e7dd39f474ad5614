package process

import (
	"flag"
	"io"
	"os"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"lazymcp/internal/testkit"
)

func TestServerGetsTheSignalsLimitsAndDescriptorsOfADirectStart(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	server := []string{"sh", "-c", `cat /proc/self/limits; ls /proc/self/fd; umask; exec grep -E '^Sig(Blk|Ign)' /proc/self/status`}
	seen := func(argv []string) string {
		out, err := s.Command("sh", append([]string{"-c", `ulimit -Sn 200; exec "$@"`, "sh"}, argv...)...).Output()
		if err != nil || len(out) == 0 {
			t.Fatalf("%v: %s", err, out)
		}
		return string(out)
	}
	if got, want := seen(role("owner", server...)), seen(server); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestStrayThatNoSurveySawIsFoundByItsPipe(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	p := s.run([]string{"sh", "-c", `setsid sh -c 'echo $$ >stray.pid; exec sleep 120' & until [ -s stray.pid ]; do :; done`})
	readAll(t, p)
	_ = p.Wait()
	s.wantGone(s.signed("stray"))
}

func TestReadEndsThoughAStrangerHoldsThePipe(t *testing.T) {
	t.Parallel()
	p := newStage(t).run(role("echo"))
	held, err := os.OpenFile(procPath(p.PID(), "fd/1"), os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = held.Close() }()
	_, _ = p.Write([]byte("last words"))
	go p.Stop(time.Hour)
	if got := readAll(t, p); got != "last words" {
		t.Errorf("got %q", got)
	}
}

var cycles = flag.Int("cycles", 100, "starts and stops in the soak test")

// It is not parallel, as it counts what the whole process holds.
func TestCyclesLeaveNothingBehind(t *testing.T) {
	c := newStage(t).command([]string{"cat"})
	missing := c
	missing.Dir += "/none"
	cycle := func() {
		p, err := Start(c)
		if _, failure := Start(missing); err != nil || failure == nil {
			t.Fatal(err, failure)
		}
		p.Stop(time.Minute)
	}
	cycle()
	descriptors, threads, goroutines := len(numberedEntries("/proc/self/fd")), len(numberedEntries("/proc/self/task")), runtime.NumGoroutine()
	for range *cycles {
		cycle()
	}
	testkit.Eventually(t, "descriptors and goroutines are back where they were", func() bool {
		return len(numberedEntries("/proc/self/fd")) <= descriptors && runtime.NumGoroutine() <= goroutines
	})
	if now := len(numberedEntries("/proc/self/task")); now > threads+16+runtime.NumCPU() {
		t.Errorf("threads went from %d to %d", threads, now)
	}
	if pid, err := unix.Wait4(-1, nil, unix.WNOHANG, nil); err != unix.ECHILD { //nolint:errorlint // a bare errno
		t.Errorf("a child is left: %d, %v", pid, err)
	}
}

func BenchmarkStartAndStop(b *testing.B) {
	var starting, stopping time.Duration
	for b.Loop() {
		began := time.Now()
		p, err := Start(Command{Name: "/bin/cat"})
		if err != nil {
			b.Fatal(err)
		}
		starting += time.Since(began)
		_, _ = p.Write([]byte("x"))
		_, _ = io.ReadFull(p, make([]byte, 1))
		began = time.Now()
		p.Stop(time.Minute)
		stopping += time.Since(began)
	}
	b.ReportMetric(float64(starting.Microseconds())/float64(b.N), "µs/start")
	b.ReportMetric(float64(stopping.Microseconds())/float64(b.N), "µs/stop")
}
