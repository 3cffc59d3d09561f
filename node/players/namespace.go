package players

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"

	"github.com/prometheus/procfs"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

// namespace names a network namespace without keeping it alive. The kernel reuses inodes, but not cookies.
type namespace struct {
	cookie, inode uint64
	// pid is a process that was last seen in it.
	pid int
}

func procDir(pid int) string { return "/proc/" + strconv.Itoa(pid) }

// enter calls do on a thread that is in the network namespace of a process.
func enter(pid int, do func(namespace) error) error {
	target, err := netns.GetFromPid(pid)
	if err != nil {
		return fmt.Errorf("open the network namespace of process %d: %w", pid, err)
	}
	defer target.Close()
	var stat unix.Stat_t
	if err := unix.Fstat(int(target), &stat); err != nil {
		return err
	}
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		home, err := netns.Get()
		if err != nil {
			result <- err
			return
		}
		defer home.Close()
		ns := namespace{inode: stat.Ino, pid: pid}
		if err = netns.Set(target); err == nil {
			if ns.cookie, err = currentCookie(); err == nil {
				err = do(ns)
			}
		}
		// A thread that cannot go back stays locked, and so ends with this goroutine.
		if netns.Set(home) == nil {
			runtime.UnlockOSThread()
		}
		result <- err
	}()
	return <-result
}

func currentCookie() (uint64, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(fd)
	return unix.GetsockoptUint64(fd, unix.SOL_SOCKET, unix.SO_NETNS_COOKIE)
}

// ephemeralPorts returns the range of the calling thread's namespace.
func ephemeralPorts() (first, last uint16, err error) {
	text, err := os.ReadFile("/proc/sys/net/ipv4/ip_local_port_range")
	if err == nil {
		_, err = fmt.Sscan(string(text), &first, &last)
	}
	return first, last, err
}

func (ns *namespace) has(pid int) bool {
	var stat unix.Stat_t
	return unix.Stat(procDir(pid)+"/ns/net", &stat) == nil && stat.Ino == ns.inode
}

// find makes pid a process that is in the namespace, and reports whether one is left. Between two
// containers that is the sandbox's.
func (ns *namespace) find() (bool, error) {
	if ns.has(ns.pid) {
		return true, nil
	}
	processes, err := procfs.AllProcs()
	for _, p := range processes {
		var found namespace
		if ns.has(p.PID) && enter(p.PID, func(n namespace) error { found = n; return nil }) == nil && found.cookie == ns.cookie {
			ns.pid = p.PID
			return true, nil
		}
	}
	return false, err
}

// read calls do with the /proc folder of a process in the namespace, unless none is left.
func (ns *namespace) read(do func(procfs.FS) error) error {
	if found, err := ns.find(); !found {
		return err
	}
	proc, err := procfs.NewFS(procDir(ns.pid))
	if err == nil {
		err = do(proc)
	}
	if err == nil && !ns.has(ns.pid) {
		return errors.New("the process ended meanwhile")
	}
	return err
}
