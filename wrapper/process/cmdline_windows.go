package process

import (
	"errors"
	"path/filepath"
	"strings"

	"golang.org/x/sys/windows"
)

// commandLine returns the program to start and its command line. A batch file goes
// through cmd.exe, which reads the line by rules of its own.
func commandLine(path string, c Command) (program, line string, err error) {
	if extension := strings.ToLower(filepath.Ext(path)); extension != ".cmd" && extension != ".bat" {
		return path, windows.ComposeCommandLine(append([]string{filepath.FromSlash(c.Name)}, c.Args...)), nil
	}
	system, err := windows.GetSystemDirectory()
	if err != nil {
		return "", "", err
	}
	words := make([]string, 0, 1+len(c.Args))
	for _, word := range append([]string{path}, c.Args...) {
		if strings.ContainsAny(word, "\r\n") {
			return "", "", errors.New("a batch file cannot take an argument with a line break; run the program behind it instead")
		}
		words = append(words, quoteForBatch(word))
	}
	return filepath.Join(system, "cmd.exe"), `cmd.exe /e:on /v:off /d /s /c "` + strings.Join(words, " ") + `"`, nil
}

// quoteForBatch keeps a word as text through cmd.exe, through the batch file's %*, and
// through the argument parser of the program that it runs.
func quoteForBatch(word string) string {
	const plain = `abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789#$*+-./:?@\_`
	if word != "" && strings.Trim(word, plain) == "" {
		return word
	}
	quoted := []byte{'"'}
	backslashes := ""
	for _, b := range []byte(word) {
		switch b {
		case '"': // doubled, since cmd.exe would take \" for the end of the quotes
			quoted = append(quoted, backslashes+`""`...)
		case '%': // followed by an empty slice of a variable, so that it begins no name
			quoted = append(quoted, `%%cd:~,%`...)
		default:
			quoted = append(quoted, b)
		}
		if backslashes += `\`; b != '\\' {
			backslashes = ""
		}
	}
	return string(quoted) + backslashes + `"`
}
