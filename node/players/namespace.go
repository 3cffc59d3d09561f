package players

import (
	"fmt"
	"os"
	"runtime"
	"strconv"

	"github.com/prometheus/procfs"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

// namespace identifies a network namespace without keeping it alive. The kernel reuses inodes, but not cookies.
type namespace struct {
	cookie, inode uint64
	// pid is a process that was last seen in it.
	pid int
}

func procDir(pid int) string { return "/proc/" + strconv.Itoa(pid) }

// inNamespaceOf calls do on a thread that is in the network namespace of a process.
func inNamespaceOf(pid int, do func(namespace) error) error {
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

// ephemeralPorts returns the range of ephemeral ports in the calling thread's namespace.
func ephemeralPorts() (first, last uint16, err error) {
	text, err := os.ReadFile("/proc/sys/net/ipv4/ip_local_port_range")
	if err == nil {
		_, err = fmt.Sscan(string(text), &first, &last)
	}
	return first, last, err
}

func (ns *namespace) contains(pid int) bool {
	var stat unix.Stat_t
	return unix.Stat(procDir(pid)+"/ns/net", &stat) == nil && stat.Ino == ns.inode
}

// run calls do on a thread that is in the namespace, or does nothing if no process is left there. If the
// known process has ended it looks for another, such as the sandbox's while a container restarts.
func (ns *namespace) run(do func() error) error {
	if entered, err := ns.runVia(ns.pid, do); entered || err != nil {
		return err
	}
	processes, err := procfs.AllProcs()
	for _, p := range processes {
		if entered, err := ns.runVia(p.PID, do); entered || err != nil {
			return err
		}
	}
	return err
}

// runVia enters the namespace through one process. It does nothing if that has ended, or is in another namespace.
func (ns *namespace) runVia(pid int, do func() error) (entered bool, err error) {
	if !ns.contains(pid) {
		return false, nil
	}
	err = inNamespaceOf(pid, func(found namespace) error {
		if entered = found.cookie == ns.cookie; !entered {
			return nil
		}
		ns.pid = pid
		return do()
	})
	if !entered && !ns.contains(pid) {
		return false, nil
	}
	return entered, err
}
