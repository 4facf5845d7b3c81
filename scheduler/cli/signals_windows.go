package cli

import (
	"os"
	"syscall"
)

// passedSignals are those that lock passes on to its command.
var passedSignals = []os.Signal{syscall.SIGINT, syscall.SIGTERM}
