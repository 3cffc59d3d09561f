package unitdir

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// inotifyUser is a user ID that no distribution hands out.
const inotifyUser = 2_053_206_639

// openInotify returns a new inotify instance. The kernel counts it and its watches against the user who creates it.
// Root has 128 instances by default, and on cgroup v2 each container's shim takes one of those, so some 60 pods leave
// none. A process that may change its user therefore creates the instance as inotifyUser.
func openInotify() (int, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if own := unix.Geteuid(); setThreadUser(inotifyUser) {
		defer setThreadUser(own) // The real user ID, which stays, always permits that.
	}
	return unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
}

// setThreadUser changes the effective user of this thread alone. unix.Setresuid would change every thread's.
func setThreadUser(uid int) bool {
	const keep = ^uintptr(0)
	_, _, errno := unix.RawSyscall(unix.SYS_SETRESUID, keep, uintptr(uid), keep)
	return errno == 0
}
