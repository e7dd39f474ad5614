package process

import (
	"os"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"
)

// tree is a Job Object that no process can leave, and that Windows empties when its last
// handle is closed, as it is when we are killed.
type tree struct {
	mu  sync.Mutex
	job windows.Handle // 0 once closed
}

func newTree() (*tree, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, os.NewSyscallError("CreateJobObject", err)
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if _, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err != nil {
		closeHandle(job)
		return nil, os.NewSyscallError("SetInformationJobObject", err)
	}
	return &tree{job: job}, nil
}

// members lists the job's processes, or the first thousand.
func (t *tree) members() []uintptr {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.job == 0 {
		return nil
	}
	var list struct {
		_, count uint32
		pids     [1000]uintptr
	}
	_ = windows.QueryInformationJobObject(t.job, windows.JobObjectBasicProcessIdList,
		uintptr(unsafe.Pointer(&list)), uint32(unsafe.Sizeof(list)), nil)
	return list.pids[:list.count]
}

// active has nothing to note, because the job follows every process.
func (t *tree) active() {}

func (t *tree) empty() bool { return len(t.members()) == 0 }

// terminate kills, because Windows has no way to ask a program without a window to end.
func (t *tree) terminate() { t.kill() }

func (t *tree) kill() { _ = windows.TerminateJobObject(t.job, 1) }

func (t *tree) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	closeHandle(t.job)
	t.job = 0
}

// memory sums working sets.
func (t *tree) memory() (total uint64) {
	query := windows.NewLazySystemDLL("kernel32.dll").NewProc("K32GetProcessMemoryInfo")
	for _, pid := range t.members() {
		h, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
		if err != nil {
			continue
		}
		var counters struct { // PROCESS_MEMORY_COUNTERS
			_, _          uint32
			_, workingSet uintptr
			_             [6]uintptr
		}
		_, _, _ = query.Call(uintptr(h), uintptr(unsafe.Pointer(&counters)), unsafe.Sizeof(counters))
		total += uint64(counters.workingSet)
		closeHandle(h)
	}
	return total
}
