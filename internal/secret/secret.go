// Package secret finds passwords and tokens in text.
//
// A secret of fewer than six bytes counts only where it stands alone. Inside a
// word it is most likely chance, and hiding it there would give it away.
package secret

import (
	"strings"
	"unicode"
)

const shortestInWord = 6

// In reports whether text holds one of the secrets.
func In(text string, secrets []string) bool {
	for _, secret := range secrets {
		if index(text, secret) >= 0 {
			return true
		}
	}
	return false
}

// Redact replaces each of the secrets in text, in their order.
func Redact(text string, secrets []string) string {
	for _, secret := range secrets {
		var done strings.Builder
		for i := index(text, secret); i >= 0; i = index(text, secret) {
			done.WriteString(text[:i] + "[redacted]")
			text = text[i+len(secret):]
		}
		text = done.String() + text
	}
	return text
}

func index(text, secret string) int {
	for from := 0; secret != ""; {
		i := strings.Index(text[from:], secret)
		if i < 0 {
			break
		}
		i += from
		if len(secret) >= shortestInWord || !inWord(text, i-1) && !inWord(text, i+len(secret)) {
			return i
		}
		from = i + 1
	}
	return -1
}

func inWord(text string, i int) bool {
	return i >= 0 && i < len(text) && (unicode.IsLetter(rune(text[i])) || unicode.IsDigit(rune(text[i])))
}
