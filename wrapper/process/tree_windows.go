package process

import (
	"os"
	"sync"
	"unicode/utf16"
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

// lineage lists the job's processes, or the first thousand, in the order in which they joined.
func (t *tree) lineage() (pids []int) {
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
	for _, pid := range list.pids[:list.count] {
		pids = append(pids, int(pid))
	}
	return pids
}

// active has nothing to note, because the job follows every process.
func (t *tree) active() {}

func (t *tree) empty() bool { return len(t.lineage()) == 0 }

// terminate kills, because Windows has no way to ask a program without a window to end.
func (t *tree) terminate() { t.kill() }

func (t *tree) kill() { _ = windows.TerminateJobObject(t.job, 1) }

func (t *tree) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	closeHandle(t.job)
	t.job = 0
}

// Resident returns the working sets of some processes together, in bytes.
func Resident(pids []int) (total uint64) {
	query := windows.NewLazySystemDLL("kernel32.dll").NewProc("K32GetProcessMemoryInfo")
	for _, pid := range pids {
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

// environOf follows the pointers from a process's environment block to its variables.
func environOf(pid int) []string {
	h, err := windows.OpenProcess(windows.PROCESS_QUERY_INFORMATION|windows.PROCESS_VM_READ, false, uint32(pid))
	if err != nil {
		return nil
	}
	defer closeHandle(h)
	// A word that cannot be read is 0, at which the reads after it fail too.
	word := func(address uintptr) (value uintptr) {
		_ = windows.ReadProcessMemory(h, address, (*byte)(unsafe.Pointer(&value)), unsafe.Sizeof(value), nil)
		return value
	}
	var basic struct{ _, peb, _, _, _, _ uintptr } // PROCESS_BASIC_INFORMATION, with no pointer for Go to follow
	_ = windows.NtQueryInformationProcess(h, windows.ProcessBasicInformation, unsafe.Pointer(&basic), uint32(unsafe.Sizeof(basic)), nil)
	parameters := word(basic.peb + unsafe.Offsetof(windows.PEB{}.ProcessParameters))
	address := word(parameters + unsafe.Offsetof(windows.RTL_USER_PROCESS_PARAMETERS{}.Environment))
	size := word(parameters + unsafe.Offsetof(windows.RTL_USER_PROCESS_PARAMETERS{}.EnvironmentSize))
	if size < 2 || size > 16<<20 {
		return nil
	}
	block := make([]uint16, size/2)
	if windows.ReadProcessMemory(h, address, (*byte)(unsafe.Pointer(&block[0])), uintptr(2*len(block)), nil) != nil {
		return nil
	}
	return splitEnviron(string(utf16.Decode(block)))
}
