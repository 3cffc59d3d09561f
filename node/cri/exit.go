package cri

import (
	"os"

	"golang.org/x/sys/unix"
)

// watchExit calls onExit when a process ends, unless the returned pidfd is closed first. It returns nil if the
// process cannot be watched.
func (w *Watcher) watchExit(pid int, onExit func()) *os.File {
	fd, err := unix.PidfdOpen(pid, unix.PIDFD_NONBLOCK)
	if err != nil {
		return nil
	}
	pidfd := os.NewFile(uintptr(fd), "pidfd")
	w.exits.Go(func() {
		raw, err := pidfd.SyscallConn()
		if err == nil && raw.Read(hasExited) == nil {
			onExit()
		}
	})
	return pidfd
}

func hasExited(pidfd uintptr) bool {
	n, _ := unix.Poll([]unix.PollFd{{Fd: int32(pidfd), Events: unix.POLLIN}}, 0)
	return n > 0
}

// keepPidfds closes the pidfds of all containers but these.
func (w *Watcher) keepPidfds(containers map[string]bool) {
	for id, pidfd := range w.pidfds {
		if !containers[id] {
			_ = pidfd.Close() // A nil file returns an error.
			delete(w.pidfds, id)
		}
	}
}
