package secret

import (
	"path"
	"strings"
)

// fields masks the logins in free text. It takes words as a shell would, punctuation and all.
func (m *masker) fields(text string) string {
	var out strings.Builder
	previous := ""
	for text != "" {
		end := strings.IndexAny(text, " \t\r\n\"'")
		if end < 0 {
			end = len(text)
		}
		if field := text[:end]; field != "" {
			out.WriteString(m.login(previous, field))
			previous = field
		}
		next := min(end+1, len(text))
		out.WriteString(text[end:next])
		text = text[next:]
	}
	return out.String()
}

// login masks a password that only a short flag, or its place beside a user's name, gives away.
func (m *masker) login(flag, word string) string {
	name, value, assigns := strings.Cut(word, "=")
	user, password, both := strings.Cut(word, ":")
	switch {
	case (flag == "-p" || flag == "-k") && !isHarmless(word):
		return m.hide(word)
	case (flag == "-u" || flag == "--user") && both && !isPort(word) && !strings.HasPrefix(password, "//"):
		return user + ":" + m.hide(password)
	case assigns && (flag == "-e" || flag == "--env" || strings.HasPrefix(name, "-e") && name != "-e"):
		return name + "=" + m.hide(value)
	// Small letters alone make a flag of their own, such as -port.
	case strings.HasPrefix(word, "-p") && strings.Trim(name, "-abcdefghijklmnopqrstuvwxyz") != "" && !isHarmless(word[2:]):
		return "-p" + m.hide(word[2:])
	}
	if start, end := passwordIn(word); start > 0 {
		return word[:start] + m.hide(word[start:end]) + word[end:]
	}
	return word
}

// passwordIn finds the password of user:password@host, or of Oracle's user/password@host:port.
func passwordIn(word string) (start, end int) {
	end = strings.LastIndexByte(word, '@')
	if end < 0 || strings.Contains(word, "://") || strings.HasPrefix(word[end:], "@sha256:") {
		return 0, 0
	}
	login, address := word[:end], word[end+1:]
	if at := strings.IndexAny(login, "=:/"); at >= 0 && login[at] == '=' {
		login = login[at+1:]
	}
	driver, oracle := strings.CutPrefix(login, "jdbc:oracle:")
	if oracle {
		_, login, _ = strings.Cut(driver, ":")
	}
	at := strings.IndexAny(login, ":/")
	if at < 1 || strings.HasPrefix(login, "@") || strings.HasPrefix(login[at:], `:\`) {
		return 0, 0
	}
	switch login[:at+1] {
	case "npm:", "jsr:", "github:", "file:":
		return 0, 0
	}
	// Without a port or the like, it is owner/repository@branch.
	if login[at] == '/' && !oracle && !strings.ContainsAny(address, ":(") && !strings.HasPrefix(address, "//") {
		return 0, 0
	}
	return end - len(login) + at + 1, end
}

// isHarmless tells a flag, port, path, URL or scoped package from a password.
func isHarmless(word string) bool {
	for _, prefix := range [...]string{"-", "/", "./", "../", "~/", `.\`, "http://", "https://"} {
		if strings.HasPrefix(word, prefix) {
			return true
		}
	}
	return isPort(word) || strings.Index(word, `:\`) == 1 || strings.HasPrefix(word, "@") && strings.Contains(word, "/")
}

// isPort also accepts what is published to one, such as 127.0.0.1:80:8080/tcp.
func isPort(word string) bool {
	word = strings.TrimSuffix(strings.TrimSuffix(word, "/tcp"), "/udp")
	for number := range strings.FieldsFuncSeq(word, func(r rune) bool { return r == ':' || r == '.' || r == '-' }) {
		if len(number) > len("65535") || strings.Trim(number, "0123456789") != "" {
			return false
		}
	}
	return true
}

// isLauncher says whether a program's own -p names a package or a Python.
func isLauncher(word string) bool {
	switch strings.TrimSuffix(path.Base(strings.ReplaceAll(word, `\`, "/")), ".cmd") {
	case "npx", "bunx", "pnpx", "uvx":
		return true
	}
	return false
}
