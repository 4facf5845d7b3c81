package logs

import (
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/solocron/solocron/scheduler/config"
)

func TestALineStaysValidWhateverTheSecret(t *testing.T) {
	for _, secret := range []string{"hunter22", `q"uo\te<é>`, "12345678", "info", "message", ","} {
		var out strings.Builder
		log := zerolog.New(redacting(&out, config.Secrets{secret}))
		log.Info().Int("n", 12345678).Strs("list", []string{secret}).Msg("as\n" + secret)
		if want := `{"level":"info","n":12345678,"list":["[redacted]"],"message":"as\n[redacted]"}` + "\n"; out.String() != want {
			t.Errorf("with %q the line is %s", secret, &out)
		}
	}
}
