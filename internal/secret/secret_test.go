package secret_test

import (
	"testing"

	"github.com/solocron/solocron/internal/secret"
)

func TestLongSecretsCountAnywhereAndShortOnesOnlyAlone(t *testing.T) {
	secrets := []string{"hunter22", "pw", ""}
	for text, want := range map[string]string{
		"xhunter22x hunter22": "x[redacted]x [redacted]",
		"redis://:pw@host":    "redis://:[redacted]@host",
		"upward pwd pw":       "upward pwd [redacted]",
		"upward":              "upward",
	} {
		if got := secret.Redact(text, secrets); got != want {
			t.Errorf("Redact(%q) = %q, want %q", text, got, want)
		}
		if got := secret.In(text, secrets); got != (text != want) {
			t.Errorf("In(%q) = %v", text, got)
		}
	}
}
