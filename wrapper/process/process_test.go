package process

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"lazymcp/internal/testkit"
)

const brief = 20 * time.Millisecond

func TestLargeMessagesPassBothWaysAtOnce(t *testing.T) {
	t.Parallel()
	p := newStage(t).run(role("echo"))
	sent := make([]byte, 8<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	go func() {
		if n, err := p.Write(sent); n != len(sent) || err != nil {
			t.Errorf("wrote %d bytes: %v", n, err)
		}
		p.Stop(time.Hour)
	}()
	if got := readAll(t, p); got != string(sent) {
		t.Errorf("the %d bytes that came back are not the %d sent", len(got), len(sent))
	}
	if err := p.Wait(); err.Error() != Success {
		t.Errorf("a server that exits at end of input ended with %v", err)
	}
}

func TestServerSeesWhatItWouldHaveSeenDirect(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	c := s.command(role("report", "", "a b", `"q" \`, "$HOME %PATH% &|", "é日本"))
	c.Env = append(c.Env, "TWICE=1", "EMPTY=", "odd-name=a=b\nc", "TWICE=2")
	direct := s.Command(c.Name, c.Args...)
	direct.Env = c.Env
	out, err := direct.Output()
	if err != nil {
		t.Fatal(err)
	}
	want, got := decodeSight(t, string(out)), readSight(t, s.start(c))
	if !reflect.DeepEqual(got, want) || !slices.Equal(got.Args, c.Args[2:]) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestExitIsReportedWithOutputAndStderr(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	var log bytes.Buffer
	c := s.command(role("fail"))
	c.Stderr, c.TailLines = &log, 2
	p := s.start(c)
	<-p.gone // output must outlast the process, however late it is read
	if got := readAll(t, p); got != "last words" {
		t.Errorf("stdout is %q", got)
	}
	exit, _ := errors.AsType[*ExitError](p.Wait())
	if want := (ExitError{"exit status 3", "second\nthird"}); *exit != want || log.String() != "first\nsecond\nthird\n" {
		t.Errorf("got %#v and the log %q", exit, log.String())
	}
	if _, err := p.Write([]byte("late")); err == nil {
		t.Error("a write to a server that is gone succeeded")
	}
}

func TestFloodOnStderrIsDrainedAndBounded(t *testing.T) {
	t.Parallel()
	p := newStage(t).run(role("flood"))
	readAll(t, p)
	if err := p.Wait(); err.Error() != Success || len(p.Stderr()) > 16<<10 || !strings.HasSuffix(p.Stderr(), "xend") {
		t.Errorf("%v, with a tail of %d bytes", err, len(p.Stderr()))
	}
}

func TestStopReturnsThoughNobodyTakesStderr(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	unread, w := io.Pipe()
	defer func() { _ = unread.Close() }()
	c := s.command(role("flood"))
	c.Stderr = w
	p := s.start(c)
	testkit.Eventually(t, "the flood has begun", func() bool { return p.Stderr() != "" })
	p.Stop(brief)
	s.wantGone([]int{p.PID()})
}

func TestTailIsTheLastLinesHoweverTheyArrive(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		lines := rapid.SliceOfN(rapid.StringMatching(`[a-z]{1,300}`), 1, 100).Draw(t, "lines")
		kept := tail{lines: rapid.IntRange(1, 30).Draw(t, "kept")}
		for chunk := range slices.Chunk([]byte(strings.Join(lines, "\n")+"\n"), rapid.IntRange(1, 9000).Draw(t, "chunk")) {
			kept.add(chunk)
		}
		if want := strings.Join(lines[max(len(lines)-kept.lines, 0):], "\n"); kept.String() != want {
			t.Fatalf("got %q, want %q", kept.String(), want)
		}
	})
}

func TestStopTakesAStubbornTreeAndUnblocksReadAndWrite(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	p := s.run(s.stubbornTree())
	pids := s.signed("launcher", "server")
	var blocked sync.WaitGroup
	blocked.Go(func() { _, _ = io.Copy(io.Discard, p) })
	blocked.Go(func() {
		if _, err := p.Write(make([]byte, 4<<20)); err == nil {
			t.Error("a write that nobody read succeeded")
		}
	})
	if got := p.Memory(); got < 1<<20 {
		t.Errorf("two Go programs take %d bytes", got)
	}
	p.Stop(brief)
	s.wantGone(pids)
	blocked.Wait()
	if got := p.Memory(); got != 0 {
		t.Errorf("a stopped server takes %d bytes", got)
	}
}

func TestLessGraceHurriesAStop(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	p := s.run(role("stubborn", "server"))
	pids := s.signed("server")
	var patient sync.WaitGroup
	for range 3 {
		patient.Go(func() { p.Stop(time.Hour) })
	}
	testkit.Eventually(t, "stdin is closed", func() bool {
		_, err := p.Write([]byte("x"))
		return err != nil
	})
	if !Alive(pids[0]) {
		t.Error("the server was given no grace")
	}
	p.Stop(0)
	patient.Wait()
	s.wantGone(pids)
}

func TestStopTakesABrowserThatTheServerLeavesBehind(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	p := s.run(role("browse"))
	pids := s.signed("browse", "browser")
	p.Stop(brief)
	s.wantGone(pids)
}

func TestCrashEndsReadThoughASurvivorHoldsThePipe(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	p := s.run(role("launcher", role("stubborn", "server")...))
	pids := s.signed("launcher", "server")
	kill(t, p.PID())
	readAll(t, p)
	if err := p.Wait(); err.Error() == Success {
		t.Errorf("a killed server ended with %v", err)
	}
	s.wantGone(pids)
}

func TestNothingOutlivesAKilledOwner(t *testing.T) {
	t.Parallel()
	for name, server := range map[string]func(stage) (argv, signers []string){
		"stubborn tree": func(s stage) ([]string, []string) { return s.stubbornTree(), []string{"launcher", "server"} },
		"browser":       func(stage) ([]string, []string) { return role("browse"), []string{"browse", "browser"} },
		"container": func(s stage) ([]string, []string) {
			return s.engine("docker", "image"), []string{"client", "container"}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newStage(t)
			argv, signers := server(s)
			owner := s.outside(role("owner", argv...))
			pids := s.signed(signers...)
			kill(t, owner.Pid)
			s.awaitGone(pids)
		})
	}
}

func TestContainerDoesNotOutliveAStopOrItsClient(t *testing.T) {
	t.Parallel()
	for engine, end := range map[string]func(*testing.T, *Process){
		"docker": func(_ *testing.T, p *Process) { p.Stop(brief) },
		"podman": func(t *testing.T, p *Process) { kill(t, p.PID()); readAll(t, p); _ = p.Wait() },
	} {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			s := newStage(t)
			p := s.run(s.engine(engine, "image"))
			pids := s.signed("client", "container")
			end(t, p)
			s.awaitGone(pids)
		})
	}
}

func TestEngineIsNotAskedAfterACleanExit(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.run(s.engine("docker", "polite")).Stop(time.Hour)
	_, ran := os.Stat(s.Path("label"))
	if _, asked := os.Stat(s.Path("asked")); ran != nil || asked == nil {
		t.Errorf("ran: %v; asked: %v", ran == nil, asked == nil)
	}
}

func TestOnlyRunIsLabelled(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"docker run -i img":                    "run --label L -i img",
		"docker.exe container run img":         "container run --label L img",
		"docker -D -H unix:///s --tls run img": "-D -H unix:///s --tls run --label L img",
		"docker --context run run img":         "--context run run --label L img",
		"podman --url=x -lerror run img":       "--url=x -lerror run --label L img",
		"docker exec -i box run":               "exec -i box run",
		"docker mcp gateway run":               "mcp gateway run",
		"docker --context":                     "--context",
		"uv run server":                        "run server",
	} {
		words := strings.Fields(line)
		k, args := labelContainer(words[0], Command{Args: words[1:]})
		got := strings.Join(args, " ")
		if k != nil {
			got = strings.Replace(got, k.label, "L", 1)
		}
		if got != want || line != strings.Join(words, " ") {
			t.Errorf("%s became %s", line, got)
		}
	}
}

func TestEnvironmentsComeParentsFirst(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	p := s.run(s.stubbornTree())
	s.signed("server")
	var marks []string
	for _, env := range p.Environments() {
		mark, _ := Command{Env: env}.Getenv("BELOW_SHELL")
		marks = append(marks, mark)
	}
	if len(marks) < 2 || marks[0] != "" || marks[len(marks)-1] != "yes" {
		t.Errorf("got %q", marks)
	}
}

func TestDetachedProgramOutlivesUsAndHoldsNoPipe(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	argv := role("detach", "stubborn", "daemon")
	starter := s.Command(argv[0], argv[1:]...)
	inherited := inheritPipe(t, starter)
	if out, err := starter.CombinedOutput(); err != nil || len(out) > 0 {
		t.Fatalf("%v: %s", err, out)
	}
	inherited()
	daemon := s.signed("daemon")
	if !Alive(daemon[0]) {
		t.Fatal("the pipes ended only with the daemon")
	}
	kill(t, daemon[0])
	s.awaitGone(daemon)
}

func TestLookPathGoesByTheCommandAlone(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	want := s.alias("tool")
	for _, c := range []Command{
		{Name: "tool", Env: []string{"PATH=" + s.Path("none") + string(os.PathListSeparator) + s.Path("bin")}},
		{Name: "tool", Env: []string{"PATH=bin"}, Dir: s.Path()},
		{Name: "./bin/tool", Dir: s.Path()},
		{Name: want},
	} {
		if got, err := LookPath(c); got != want {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

func TestFailedStartNamesTheCause(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	for want, c := range map[string]Command{
		`"go" was not found in PATH`: {Name: "go", Env: []string{"PATH=" + s.Path()}},
		`"./none" was not found`:     {Name: "./none", Dir: s.Path()},
		"working directory":          {Name: self(), Dir: s.Path("none")},
		"empty":                      {},
		"cannot start":               {Name: self(), Args: []string{"play", "echo", "a\x00b"}},
	} {
		if _, err := Start(c); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func kill(t *testing.T, pid int) {
	t.Helper()
	p, err := os.FindProcess(pid)
	if err == nil {
		err = errors.Join(p.Kill(), p.Release())
	}
	if err != nil {
		t.Fatal(err)
	}
}
