package node

import (
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// processes learns of a container's exit from the kernel, at once and without polling.
type processes struct {
	mu sync.Mutex
	// byContainer has an entry for each container that was inspected, watched or not.
	byContainer map[string]process
	waiters     sync.WaitGroup
}

type process struct {
	pid int
	fd  *os.File // nil if the process could not be watched
}

// lookup says whether watch has been called for a container, and whether that worked.
func (p *processes) lookup(container string) (known, watched bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	proc, known := p.byContainer[container]
	return known, proc.fd != nil
}

// pid returns 0 for a container whose process is unknown.
func (p *processes) pid(container string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.byContainer[container].pid
}

// watch calls onExit when the process ends, unless the container is forgotten first.
func (p *processes) watch(container string, pid int, onExit func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	proc := process{pid: pid}
	if fd, err := unix.PidfdOpen(pid, unix.PIDFD_NONBLOCK); err == nil {
		proc.fd = os.NewFile(uintptr(fd), "pidfd")
		p.waiters.Go(func() {
			if awaitExit(proc.fd) == nil {
				onExit()
			}
		})
	}
	p.byContainer[container] = proc
}

func awaitExit(pidfd *os.File) error {
	raw, err := pidfd.SyscallConn()
	if err != nil {
		return err
	}
	return raw.Read(func(fd uintptr) bool {
		n, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
		return n > 0
	})
}

// keep forgets every container but these.
func (p *processes) keep(containers map[string]bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for id, proc := range p.byContainer {
		if !containers[id] {
			_ = proc.fd.Close() // a nil file refuses harmlessly
			delete(p.byContainer, id)
		}
	}
}

func (p *processes) close() {
	p.keep(nil)
	p.waiters.Wait()
}
