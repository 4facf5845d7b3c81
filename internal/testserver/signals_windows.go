package testserver

import "syscall"

// Windows cannot suspend a process by signal: sending these fails the test.
const stopSignal, continueSignal = syscall.Signal(-1), syscall.Signal(-1)
