package secret

import (
	"slices"
	"strings"
	"unicode"
)

// secretName says whether a flag, variable or key is named like one that holds a secret.
func secretName(name string) bool {
	name = strings.ToLower(name)
	words := strings.FieldsFunc(name, func(r rune) bool { return r < 'a' || r > 'z' })
	if len(words) == 0 || words[0] == "no" || strings.ContainsAny(name, `/\`) {
		return false
	}
	switch words[len(words)-1] {
	case "file", "path", "dir", "sock", "env", "type", "mode", "port", "tokens":
		return false
	}
	return slices.ContainsFunc(words, func(word string) bool {
		switch word {
		case "pat", "pass", "pin", "cred", "creds", "pw", "pwd", "auth", "authorization", "dsn", "jwt", "sig", "signature":
			return true
		}
		for _, end := range [...]string{"key", "token", "secret", "password", "passwd", "passphrase", "credential", "cookie", "bearer"} {
			if strings.HasSuffix(strings.TrimSuffix(word, "s"), end) {
				return true
			}
		}
		return false
	})
}

// isToken says whether a word is shaped like a key: it has an issuer's prefix, is a
// UUID, or has a long run in which digits and letter cases alternate as no name's do.
func isToken(word string) bool {
	if len(word) < 12 {
		return false
	}
	for _, prefix := range [...]string{
		"sk-", "sk_", "rk_", "pk_", "ghp_", "gho_", "ghs_", "ghu_", "ghr_", "github_pat_", "glpat-", "xox", "xapp-", "AKIA", "ASIA",
		"AIza", "eyJ", "ctx7sk", "figd_", "ntn_", "sbp_", "tvly-", "pplx-", "hf_", "lin_api_", "sntry", "glsa_", "ya29.",
	} {
		if strings.HasPrefix(word, prefix) {
			return true
		}
	}
	if len(word) >= 32 && strings.Trim(word[len(word)-32:], "0123456789abcdefABCDEF-") == "" && strings.ContainsAny(word, "0123456789") {
		return true
	}
	for run := range strings.FieldsFuncSeq(word, func(r rune) bool { return class(r) == 0 }) {
		changes := 0
		for i := 1; i < len(run); i++ {
			// A capital followed by small letters is how words are written.
			if a, b := class(rune(run[i-1])), class(rune(run[i])); a != b && (a != 'A' || b != 'a') {
				changes++
			}
		}
		if len(run) >= 16 && changes >= 4 && (changes*4 >= len(run) || strings.ContainsAny(run, "0123456789")) {
			return true
		}
	}
	return false
}

func class(r rune) rune {
	switch {
	case r >= 'a' && r <= 'z':
		return 'a'
	case r >= 'A' && r <= 'Z':
		return 'A'
	case r >= '0' && r <= '9':
		return '0'
	}
	return 0
}

func isScheme(word string) bool { return strings.EqualFold(word, "bearer") || word == "Basic" }

func isVariable(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool { return r != '_' && class(r) == 0 })
}

// isPlaceholder says whether a value only names a variable, as ${TOKEN} and ${env:TOKEN} do.
func isPlaceholder(value string) bool {
	name, opened := strings.CutPrefix(value, "${")
	name, closed := strings.CutSuffix(name, "}")
	return opened && closed && isVariable(strings.TrimPrefix(name, "env:"))
}

// isPath tells the place of a key, which helps in an error, from the key itself.
func isPath(value string) bool {
	return strings.HasPrefix(value, "/") && strings.Count(value, "/") > 1 && strings.Contains(value, ".") &&
		!strings.ContainsFunc(value, unicode.IsSpace)
}
