package players

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"slices"
	"time"

	"github.com/prometheus/procfs"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// recordEarlierTraffic makes up for the traffic from before the program was attached. It records the listening
// ports, and for how long the Count is Unsure because of unseen UDP players. It runs in the pod's namespace.
func (m *Monitor) recordEarlierTraffic(t *table, p Pod) error {
	sockets, err := tcpSockets()
	if err != nil {
		return err
	}
	for _, s := range sockets {
		if s.State == netlink.TCP_LISTEN {
			t.addListener(s.ID.SourcePort)
		}
	}
	process, err := procfs.NewProc(p.PID)
	if err != nil {
		return err
	}
	if received, err := receivedUDP(process, p.IgnorePorts); err != nil || !received {
		return err
	}
	age, err := processAge(process)
	// A container that has just started cannot have received more than a short query.
	if t.UnseenFor = math.MaxInt32; age < m.newContainerAge {
		t.UnseenFor = queryLinger
	}
	return err
}

// receivedUDP reports whether the pod has a socket that players can reach, and has ever got a datagram.
func receivedUDP(process procfs.Proc, ignored []uint16) (bool, error) {
	proc, err := procfs.NewFS(procDir(process.PID))
	if err != nil {
		return false, err
	}
	v4, err4 := proc.NetUDP()
	v6, err6 := proc.NetUDP6()
	if errors.Is(err6, fs.ErrNotExist) {
		err6 = nil // The kernel has no IPv6.
	}
	snmp, errSnmp := process.Snmp()
	snmp6, errSnmp6 := process.Snmp6()
	if err := errors.Join(err4, err6, errSnmp, errSnmp6); err != nil {
		return false, err
	}
	// These counters include a datagram only once it is read or dropped. Until then it is in a socket's queue.
	counted := slices.ContainsFunc([]*float64{snmp.Udp.InDatagrams, snmp.Udp.InErrors, snmp6.Udp6.InDatagrams, snmp6.Udp6.InErrors},
		func(n *float64) bool { return n != nil && *n > 0 })
	for _, s := range append(v4, v6...) {
		if !s.LocalAddr.IsLoopback() && !slices.Contains(ignored, uint16(s.LocalPort)) && (counted || s.RxQueue > 0) {
			return true, nil
		}
	}
	return false, nil
}

func processAge(process procfs.Proc) (time.Duration, error) {
	const userHz = 100 // the unit of times in /proc
	stat, err := process.Stat()
	var uptime unix.Timespec
	err = errors.Join(err, os.NewSyscallError("clock_gettime", unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime)))
	return time.Duration(uptime.Nano()) - time.Duration(stat.Starttime)*(time.Second/userHz), err
}
