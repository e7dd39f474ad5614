package backup

import (
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

func replaceable(string, fs.FileInfo) error { return nil }

// copyAccess copies an access list that was set on the file itself. An inherited one comes from the folder anyway.
func copyAccess(from string, to *os.File) error {
	descriptor, err := windows.GetNamedSecurityInfo(from, windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION)
	if err != nil || descriptor == nil {
		return nil //nolint:nilerr // the file system has no access lists
	}
	list, _, err := descriptor.DACL()
	if err != nil {
		return nil //nolint:nilerr // the file has none
	}
	what := windows.SECURITY_INFORMATION(windows.DACL_SECURITY_INFORMATION)
	if control, _, _ := descriptor.Control(); control&windows.SE_DACL_PROTECTED != 0 {
		what |= windows.PROTECTED_DACL_SECURITY_INFORMATION
	}
	return windows.SetNamedSecurityInfo(to.Name(), windows.SE_FILE_OBJECT, what, nil, nil, list, nil)
}

func refuseRoot(string) error { return nil }
