//go:build unix

package testserver

import "syscall"

const stopSignal, continueSignal = syscall.SIGSTOP, syscall.SIGCONT
