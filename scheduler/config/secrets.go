package config

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/solocron/solocron/internal/document"
	"github.com/solocron/solocron/internal/lazy"
	"github.com/solocron/solocron/internal/order"
	"github.com/solocron/solocron/internal/secret"
)

// Secrets is text that must stay out of logs, errors, pages, the store and
// commands' environments, in each form that it was given in.
type Secrets []string

// Redact returns text with each secret replaced by "[redacted]". A very short
// secret is replaced only where it stands alone, not inside a word.
func (s Secrets) Redact(text string) string { return secret.Redact(text, s) }

// urlPasswords also match a URL that does not parse.
var urlPasswords = []func() *regexp.Regexp{
	lazy.Regexp(`^(?:[a-z]+://)?[^:/]*:(.+)@`),
	lazy.Regexp(`[?&][a-z_]*password=([^&]+)`),
}

func findSecrets(root *document.Value, settings *Settings) Secrets {
	secrets := slices.Concat(textsOf(root.Get("store", "password")), textsOf(root.Get("admin", "token")))
	for _, address := range settings.Store.URLs {
		for _, pattern := range urlPasswords {
			for _, match := range pattern().FindAllStringSubmatch(strings.TrimSpace(address), -1) {
				inPath, _ := url.PathUnescape(match[1]) // empty if it is not escaped that way
				inQuery, _ := url.QueryUnescape(match[1])
				secrets = append(secrets, match[1], inPath, inQuery)
			}
		}
	}
	return Secrets{}.with(secrets)
}

// textsOf returns a value's text, and each part of it that was expanded.
func textsOf(v *document.Value) []string {
	if v.Empty() {
		return nil
	}
	texts := []string{v.Text}
	for _, part := range v.Substitutions() {
		texts = append(texts, part.Text)
	}
	return texts
}

// with returns s and more, longest first and each once.
func (s Secrets) with(more []string) Secrets {
	unexpanded := func(text string) bool { return strings.HasPrefix(text, "${") && strings.HasSuffix(text, "}") }
	secrets := slices.DeleteFunc(slices.Concat(s, more), func(text string) bool { return text == "" || unexpanded(text) })
	order.By(secrets, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) })
	return slices.Compact(secrets)
}
