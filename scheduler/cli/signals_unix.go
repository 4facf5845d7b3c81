//go:build unix

package cli

import (
	"os"
	"syscall"
)

// passedSignals are those that lock passes on to its command.
var passedSignals = []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2}
