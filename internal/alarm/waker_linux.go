package alarm

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A waker is a timerfd in the runtime's poller. Nothing reads it. Its errors are
// ignored, since the runtime's timer goes off without it.
type waker struct {
	fd   int
	file *os.File
}

func newWaker() waker {
	fd, _ := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	return waker{fd, os.NewFile(uintptr(fd), "timerfd")}
}

func (w waker) wakeAfter(d time.Duration) {
	_ = unix.TimerfdSettime(w.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(d.Nanoseconds())}, nil)
}

func (w waker) close() { _ = w.file.Close() }
