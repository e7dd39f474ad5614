// Package secret hides credentials in what lazymcp shows and logs. It errs towards
// hiding, and is linked into the runtime, so it uses no regular expressions.
package secret

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

// Mask stands where a secret was.
const Mask = "***"

// shortest is the length below which a known value is not sought in free text,
// where it would match ordinary words and numbers.
const shortest = 4

// Args returns a command line with its secrets masked, argument for argument.
func Args(args []string) []string { return new(masker).args(args) }

// URL masks a URL's password, query values, fragment and token-like path segments.
func URL(u string) string { return new(masker).url(u) }

// Text masks free text such as a server's stderr: the secrets found in env
// (NAME=value) and args, the known values, and anything else that is shaped like one.
func Text(text string, env, args []string, known ...string) string {
	var m masker
	for _, value := range known {
		m.hide(value)
	}
	m.args(args)
	for _, variable := range env {
		switch name, value, _ := strings.Cut(variable, "="); {
		case name == "PWD" || name == "OLDPWD":
		case secretName(name) && !isPath(value):
			m.hide(value)
		default:
			m.words(value)
		}
	}
	// The longest goes first, so that a secret that holds another leaves no tail.
	slices.SortFunc(m.found, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, value := range m.found {
		if len(value) >= shortest {
			text = strings.ReplaceAll(text, value, Mask)
		}
	}
	return new(masker).words(text)
}

// Printable replaces the characters that could move the cursor, recolour a
// terminal or reorder a line. Newlines and tabs stay.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || r >= 0x202a && r <= 0x202e || r >= 0x2066 && r <= 0x2069) {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(s, "\r\n", "\n"))
}

// masker masks text and remembers what it hid.
type masker struct{ found []string }

func (m *masker) hide(value string) string {
	if value == "" || value == Mask || isPlaceholder(value) {
		return value
	}
	m.found = append(m.found, value)
	if scheme, rest, ok := strings.Cut(value, " "); ok && isScheme(scheme) {
		m.found = append(m.found, rest)
	}
	return Mask
}

func (m *masker) args(args []string) []string {
	masked := make([]string, len(args))
	previous, launching := "", false
	for i, arg := range args {
		flag, value, joined := strings.Cut(arg, "=")
		switch {
		case launching && previous == "-p":
			masked[i] = m.words(arg)
		case strings.HasPrefix(arg, "-") && joined:
			if masked[i] = m.login("", arg); masked[i] == arg {
				masked[i] = m.words(flag) + "=" + m.value(flag, value)
			}
		case strings.HasPrefix(arg, "--"):
			masked[i] = m.words(arg)
		default:
			masked[i] = m.value(previous, arg)
		}
		launching = isLauncher(arg) || launching && (strings.HasPrefix(arg, "-") || previous == "-p")
		if previous = ""; strings.HasPrefix(arg, "-") && !joined || isScheme(arg) {
			previous = arg
		}
	}
	return masked
}

// value masks an argument, given the flag that it belongs to, if any.
func (m *masker) value(flag, arg string) string {
	if flag == "-H" || strings.Contains(strings.ToLower(flag), "header") {
		if at := strings.IndexAny(arg, ":="); at >= 0 {
			value := strings.TrimLeft(arg[at+1:], " ")
			return m.words(arg[:len(arg)-len(value)]) + m.hide(value)
		}
	}
	if secretName(flag) || isScheme(flag) {
		return m.hide(arg)
	}
	if name, value, ok := strings.Cut(arg, "="); ok && isVariable(name) && (name == strings.ToUpper(name) || secretName(name)) {
		return m.words(name) + "=" + m.hide(value)
	}
	return m.words(m.login(flag, arg))
}

func (m *masker) url(u string) string {
	scheme, rest, ok := strings.Cut(u, "://")
	if !ok {
		scheme, rest = "", u
	} else {
		scheme += "://"
	}
	// People leave / # and ? unescaped in passwords, so the user info ends at the last @.
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		user, password, both := strings.Cut(rest[:at], ":")
		port, _, path := strings.Cut(password, "/")
		// An @ is usual in a web address's path, and in any query.
		usual := scheme == "" || strings.Contains(scheme, "http") || strings.HasPrefix(scheme, "ws") || strings.Contains(password, "?")
		switch {
		case strings.ContainsAny(user, "/?"), usual && path && port != "" && isPort(port):
		case both:
			scheme, rest = scheme+m.tokens(user)+":"+m.hide(password), rest[at:]
		case scheme != "" && !strings.Contains(scheme, "ssh"):
			scheme, rest = scheme+m.hide(user), rest[at:]
		}
	}
	rest, fragment, hasFragment := strings.Cut(rest, "#")
	rest, query, hasQuery := strings.Cut(rest, "?")
	rest, options, hasOptions := strings.Cut(rest, ";")
	masked := scheme + m.tokens(rest)
	if hasOptions {
		masked += ";" + m.pairs(options, ";")
	}
	if hasQuery {
		masked += "?" + m.pairs(query, "&")
	}
	if hasFragment {
		masked += "#" + m.pairs(fragment, "&")
	}
	return masked
}

func (m *masker) pairs(text, separator string) string {
	pairs := strings.Split(text, separator)
	for i, pair := range pairs {
		if name, value, ok := strings.Cut(pair, "="); ok && !isToken(name) {
			pairs[i] = name + "=" + m.hide(value)
		} else {
			pairs[i] = m.hide(pair)
		}
	}
	return strings.Join(pairs, separator)
}

// words masks free text, which may hold JSON, a shell line or a connection string.
func (m *masker) words(text string) string {
	var out strings.Builder
	previous, listed := "", strings.Contains(text, ";")
	for text = m.fields(text); text != ""; {
		start := strings.IndexFunc(text, func(r rune) bool { return !isGap(r) })
		if start < 0 {
			break
		}
		gap := text[:start]
		out.WriteString(gap)
		text = text[start:]
		assigned := strings.ContainsAny(gap, ":=") || strings.HasPrefix(previous, "-")
		hidden := !strings.Contains(gap, "\n") && (isScheme(previous) || assigned && secretName(strings.TrimPrefix(previous, "/")))
		word := text[:wordEnd(text, gap, hidden, listed)]
		text = text[len(word):]
		switch previous = word; {
		case isScheme(word):
		case hidden:
			word, previous = m.hide(word), ""
		case strings.Contains(word, "://"):
			word, previous = m.url(word), ""
		default:
			word = m.tokens(word)
		}
		out.WriteString(word)
	}
	return out.String() + text
}

func isGap(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("\"'`:=,;()[]<>", r) }

// wordEnd finds the end of the word that text starts with. Secrets and URLs run
// on through punctuation, and through spaces a secret that is quoted, or listed as in a=b;c=d.
func wordEnd(text, gap string, hidden, listed bool) int {
	end := strings.IndexFunc(text, isGap)
	switch {
	case hidden && (strings.HasSuffix(gap, `"`) || strings.HasSuffix(gap, "'")):
		end = strings.IndexAny(text, gap[len(gap)-1:]+"\n")
	case hidden && listed && strings.Contains(gap, "="):
		end = strings.IndexAny(text, "\r\n\"';")
	case hidden:
		end = strings.IndexAny(text, " \t\r\n\"';")
	case end >= 0 && strings.HasPrefix(text[end:], "://"):
		end = strings.IndexAny(text, " \t\r\n\"'<>")
	}
	if end < 0 {
		return len(text)
	}
	return end
}

// tokens masks the token-shaped parts of a word, such as one segment of a path.
func (m *masker) tokens(word string) string {
	var out strings.Builder
	// The last part of a webhook's path is its key, however it is spelled.
	webhook := strings.Contains(word, "hooks.slack.com/")
	for word != "" {
		end := strings.IndexAny(word, `/\@{}`)
		if end < 0 {
			end = len(word)
		}
		if part := word[:end]; isToken(part) || webhook && end >= len(word)-1 {
			out.WriteString(m.hide(part))
		} else {
			out.WriteString(part)
		}
		next := min(end+1, len(word))
		out.WriteString(word[end:next])
		word = word[next:]
	}
	return out.String()
}
