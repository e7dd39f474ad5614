package process

import (
	"bufio"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"lazymcp/internal/testkit"
)

// The test program also plays the servers, launchers and owners, on every system.
func TestMain(m *testing.M) {
	Init()
	switch name := strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe"); {
	case name == "docker" || name == "podman":
		playEngine(os.Args[1:])
	case len(os.Args) > 2 && os.Args[1] == "play":
		play(os.Args[2], os.Args[3:])
	default:
		_ = flag.Set("test.parallel", "16") // the tests mostly wait out a grace
		m.Run()
	}
}

// sight is what a process sees of how it was started.
type sight struct {
	Args, Env []string
	Dir       string
}

func play(role string, args []string) {
	switch role {
	case "echo":
		_, _ = io.Copy(os.Stdout, os.Stdin)
	case "report":
		dir, _ := os.Getwd()
		_ = json.NewEncoder(os.Stdout).Encode(sight{args, os.Environ(), dir})
	case "fail":
		fmt.Print("last words")
		fmt.Fprint(os.Stderr, "first\nsecond\nthird\n")
		os.Exit(3)
	case "flood":
		fmt.Fprint(os.Stderr, strings.Repeat("x", 1<<20)+"end")
	case "mute":
		_ = os.Stdout.Close()
		stubborn(role)
	case "stubborn":
		go serve()
		stubborn(args[0])
	case "launcher": // runs a command, and ignores signals
		signal.Ignore(syscall.SIGINT, syscall.SIGTERM)
		sign(role)
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
		_ = cmd.Run()
	case "browse": // starts a browser in a session of its own, and leaves it behind at end of input
		browser := exec.Command(self(), "play", "stubborn", "browser")
		browser.SysProcAttr = ownSession()
		if slices.Contains(args, "share-stdout") {
			browser.Stdout = os.Stdout
		}
		_ = browser.Start()
		sign(role)
		_, _ = io.Copy(os.Stdout, os.Stdin)
	case "owner":
		p, err := Start(Command{Name: args[0], Args: args[1:], Env: os.Environ()})
		if err == nil {
			go func() { _, _ = io.Copy(p, os.Stdin) }()
			_, _ = io.Copy(os.Stdout, p)
		}
	case "detach":
		if err := Detach(self(), append([]string{"play"}, args...), os.Environ(), "", nil); err != nil {
			fmt.Print(err)
		}
	case "await-parent":
		gone := ParentGone()
		sign(role)
		<-gone
	}
}

// sign tells the test that a role has begun, and its process id.
func sign(name string) { note(name+".pid", strconv.Itoa(os.Getpid())) }

func note(name, text string) {
	path := filepath.Join(os.Getenv("HOME"), name)
	_ = os.WriteFile(path+".new", []byte(text), 0o600)
	_ = os.Rename(path+".new", path)
}

func recallNote(name string) string {
	text, _ := os.ReadFile(filepath.Join(os.Getenv("HOME"), name))
	return string(text)
}

// stubborn ignores the end of input and every request to stop.
func stubborn(name string) {
	signal.Ignore(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	sign(name)
	time.Sleep(2 * testkit.Patience)
}

// serve answers just enough for a wrapper to wake it. It stops reading at anything else.
func serve() {
	for requests := json.NewDecoder(os.Stdin); ; {
		var request struct{ ID json.RawMessage }
		if requests.Decode(&request) != nil {
			return
		}
		if request.ID != nil {
			fmt.Printf(`{"jsonrpc":"2.0","id":%s,"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},`+
				`"serverInfo":{"name":"s","version":"1"},"tools":[{"name":"t","inputSchema":{}}],"content":[]}}`+"\n", request.ID)
		}
	}
}

// playEngine is docker's client. The container is a process that the test has started, so,
// like a real one, it is no descendant of the client.
func playEngine(args []string) {
	if len(args) < 3 || args[0] != "--context" || args[1] != "elsewhere" {
		os.Exit(2)
	}
	switch args = args[2:]; args[0] {
	case "run":
		note("label", args[slices.Index(args, "--label")+1])
		if slices.Contains(args, "polite") {
			play("echo", nil)
			return
		}
		go serve()
		stubborn("client")
	case "ps":
		note("asked", "")
		if slices.Contains(args, "label="+recallNote("label")) {
			fmt.Println(recallNote("container.pid"))
		}
	case "kill":
		if pid, err := strconv.Atoi(args[1]); err == nil {
			if p, err := os.FindProcess(pid); err == nil {
				_ = p.Kill()
			}
		}
	}
}

func self() string {
	path, _ := os.Executable()
	return path
}

// stage is a throwaway home in which roles are played.
type stage struct {
	testkit.Home
	t *testing.T
}

func newStage(t *testing.T) stage { return stage{testkit.NewHome(t), t} }

func role(name string, args ...string) []string {
	return append([]string{self(), "play", name}, args...)
}

// stubbornTree is launcher → shell → server, all of which sign.
func (s stage) stubbornTree() []string {
	return role("launcher", s.throughShell(role("stubborn", "server"))...)
}

func (s stage) command(argv []string) Command {
	return Command{Name: argv[0], Args: argv[1:], Env: s.Env(), Dir: s.Path()}
}

func (s stage) start(c Command) *Process {
	s.t.Helper()
	p, err := Start(c)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { p.Stop(0) })
	return p
}

func (s stage) run(argv []string) *Process {
	s.t.Helper()
	return s.start(s.command(argv))
}

type outsider struct {
	*os.Process
	stdin  io.WriteCloser
	stdout *bufio.Reader
}

// outside starts a process without this package, in a group of its own.
func (s stage) outside(argv []string) outsider {
	s.t.Helper()
	cmd := s.Command(argv[0], argv[1:]...)
	cmd.SysProcAttr = ownSession()
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return outsider{cmd.Process, stdin, bufio.NewReader(stdout)}
}

// signed waits for roles to begin, and returns their process ids.
func (s stage) signed(names ...string) (pids []int) {
	s.t.Helper()
	for _, name := range names {
		var pid int
		testkit.Eventually(s.t, name+" has started", func() bool {
			text, _ := os.ReadFile(s.Path(name + ".pid"))
			pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
			return pid != 0
		})
		pids = append(pids, pid)
	}
	return pids
}

func (s stage) awaitGone(pids []int) {
	s.t.Helper()
	testkit.Eventually(s.t, fmt.Sprint("processes ", pids, " are gone"), func() bool { return !slices.ContainsFunc(pids, Alive) })
}

func (s stage) wantGone(pids []int) {
	s.t.Helper()
	if i := slices.IndexFunc(pids, Alive); i >= 0 {
		s.t.Errorf("process %d of %v is still running", pids[i], pids)
	}
}

// engine starts a container, and returns the command line of a client that is attached to it.
func (s stage) engine(name string, image string) []string {
	s.t.Helper()
	s.outside(role("stubborn", "container"))
	s.signed("container")
	return []string{s.alias(name), "--context", "elsewhere", "run", "-i", "--rm", image}
}

func readAll(t *testing.T, p *Process) string {
	t.Helper()
	out, err := io.ReadAll(p)
	if err != nil {
		t.Fatal(err)
	}
	return string(out)
}

func readSight(t *testing.T, p *Process) sight {
	t.Helper()
	return decodeSight(t, readAll(t, p))
}

func decodeSight(t *testing.T, out string) (seen sight) {
	t.Helper()
	if json.Unmarshal([]byte(out), &seen) != nil {
		t.Fatalf("the server printed %q", out)
	}
	slices.Sort(seen.Env)
	return seen
}
