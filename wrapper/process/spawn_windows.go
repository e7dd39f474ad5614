package process

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf16"
	"unsafe"

	"golang.org/x/sys/windows"

	"lazymcp/internal/environ"
)

const (
	pipeSize = 64 << 10
	// attributeJobList is PROC_THREAD_ATTRIBUTE_JOB_LIST, which x/sys lacks.
	attributeJobList = 0x2000D
)

// child is the part of a Process that differs between systems.
type child struct {
	pid            int
	handle         windows.Handle
	stdin          *os.File
	stdout, stderr *pipe
	dismissWatcher func()
	tree           *tree
}

func (ch *child) spawn(path string, c Command, k *container) (err error) {
	path, line, err := commandLine(path, c)
	if err != nil {
		return err
	}
	if ch.tree, err = newTree(); err != nil {
		return err
	}
	ch.dismissWatcher = startWatcher(k)
	var ours [3]*os.File
	var theirs [3]windows.Handle
	defer func() {
		if err != nil {
			ch.dismissWatcher()
			ch.tree.close()
			for _, f := range ours {
				_ = f.Close()
			}
		}
	}()
	for i := range ours {
		if ours[i], theirs[i], err = openPipe(i == 0); err != nil {
			return err
		}
		defer closeHandle(theirs[i])
	}
	info, err := createInJob(path, line, c, theirs, ch.tree.job)
	if err != nil {
		return err
	}
	closeHandle(info.Thread)
	ch.pid, ch.handle = int(info.ProcessId), info.Process
	ch.stdin, ch.stdout, ch.stderr = ours[0], &pipe{file: ours[1]}, &pipe{file: ours[2]}
	return nil
}

func openPipe(weWrite bool) (ours *os.File, theirs windows.Handle, err error) {
	var our windows.Handle
	if err := windows.CreatePipe(&our, &theirs, nil, pipeSize); err != nil {
		return nil, 0, os.NewSyscallError("CreatePipe", err)
	}
	if weWrite {
		our, theirs = theirs, our
	}
	_ = windows.SetHandleInformation(theirs, windows.HANDLE_FLAG_INHERIT, windows.HANDLE_FLAG_INHERIT)
	return os.NewFile(uintptr(our), "|"), theirs, nil
}

// createInJob starts a process that is in the job from its first instruction, which
// os/exec cannot do. It inherits no handle but the three.
func createInJob(path, line string, c Command, stdio [3]windows.Handle, job windows.Handle) (info windows.ProcessInformation, err error) {
	attributes, err := windows.NewProcThreadAttributeList(2)
	if err != nil {
		return info, err
	}
	defer attributes.Delete()
	path16, pathErr := windows.UTF16PtrFromString(path)
	line16, lineErr := windows.UTF16PtrFromString(line)
	var dir16 *uint16
	if c.Dir != "" {
		dir16, err = windows.UTF16PtrFromString(c.Dir)
	}
	if err := errors.Join(err, pathErr, lineErr,
		attributes.Update(windows.PROC_THREAD_ATTRIBUTE_HANDLE_LIST, unsafe.Pointer(&stdio), unsafe.Sizeof(stdio)),
		attributes.Update(attributeJobList, unsafe.Pointer(&job), unsafe.Sizeof(job)),
	); err != nil {
		return info, err
	}
	startup := windows.StartupInfoEx{ProcThreadAttributeList: attributes.List()}
	startup.Cb = uint32(unsafe.Sizeof(startup))
	startup.Flags = windows.STARTF_USESTDHANDLES
	startup.StdInput, startup.StdOutput, startup.StdErr = stdio[0], stdio[1], stdio[2]
	const flags = windows.CREATE_NO_WINDOW | windows.CREATE_UNICODE_ENVIRONMENT | windows.EXTENDED_STARTUPINFO_PRESENT
	err = windows.CreateProcess(path16, line16, nil, nil, true, flags, environmentBlock(c.environ()), dir16, &startup.StartupInfo, &info)
	return info, err
}

// environmentBlock is sorted by name, as Windows requires.
func environmentBlock(env []string) *uint16 {
	slices.SortStableFunc(env, func(a, b string) int {
		a, _, _ = strings.Cut(a, "=")
		b, _, _ = strings.Cut(b, "=")
		return strings.Compare(environ.Fold(a), environ.Fold(b))
	})
	return &utf16.Encode([]rune(strings.Join(env, "\x00") + "\x00\x00"))[0]
}

// handedOver is false here, where launchers wait for their children.
func (ch *child) handedOver() bool { return false }

func (ch *child) wait() string {
	defer closeHandle(ch.handle)
	var code uint32
	_, _ = windows.WaitForSingleObject(ch.handle, windows.INFINITE)
	_ = windows.GetExitCodeProcess(ch.handle, &code)
	if code >= 1<<16 { // such as 0xc0000005, which is known in this form
		return fmt.Sprintf("exit status %#x", code)
	}
	return fmt.Sprintf("exit status %d", code)
}

// closeStdin does not wait, because Close may itself wait for a blocked Write.
func (ch *child) closeStdin() { go func() { _ = ch.stdin.Close() }() }

func (ch *child) release() {
	ch.tree.close()
	ch.dismissWatcher()
	ch.stdout.close()
	ch.stderr.close()
}

func closeHandle(h windows.Handle) { _ = windows.CloseHandle(h) }

// TryWrite writes nothing here, since an anonymous pipe cannot be written without waiting.
func (*Process) TryWrite([]byte) int { return 0 }

// pipe is our end of the server's stdout or stderr.
type pipe struct {
	file *os.File

	mu   sync.Mutex
	rest *bytes.Reader // what was unread at closing
}

func (p *pipe) Read(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.rest != nil {
		return p.rest.Read(b)
	}
	n, err := p.file.Read(b)
	if err != nil {
		err = io.EOF
	}
	return n, err
}

// close is for when the job is empty. What is in the pipe can still be read.
func (p *pipe) close() {
	// Closing cancels a read, should a process outside the job have been handed the pipe.
	defer time.AfterFunc(unaskedGrace, func() { _ = p.file.Close() }).Stop()
	p.mu.Lock()
	defer p.mu.Unlock()
	rest, _ := io.ReadAll(p.file)
	p.rest = bytes.NewReader(rest)
	_ = p.file.Close()
}
