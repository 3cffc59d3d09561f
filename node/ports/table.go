package ports

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/lb"
	"zaroz.dev/zaroz/node/record"
)

// Table says which unit has which of the node's public ports.
type Table struct {
	first, last uint16

	mu     sync.Mutex
	owners map[uint16]types.UID
	// hostPorts are the pods' hostPorts. Netfilter serves them without a socket, so a test bind would miss them.
	hostPorts []uint16
}

// NewTable returns a Table for the ports from first to last.
func NewTable(first, last uint16) *Table {
	return &Table{first: first, last: last, owners: map[uint16]types.UID{}}
}

// Avoid replaces the list of the pods' hostPorts.
func (t *Table) Avoid(hostPorts []uint16) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.hostPorts = hostPorts
}

// Restore enters the ports that a checkpoint gives a unit.
func (t *Table) Restore(owner types.UID, ports []record.PublicPort) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, p := range ports {
		t.owners[p.NodePort] = owner
	}
}

// Assign gives owner a node port for each wanted port, and takes back its others. A port keeps the number
// that it has, or else gets the one that it had before a reboot if that is free. If the ports run out,
// Assign returns those that it found, and an error.
func (t *Table) Assign(owner types.UID, wanted []lb.Port, has []record.PublicPort, had []api.PublicEndpoint) ([]record.PublicPort, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, p := range has {
		if !slices.Contains(wanted, p.Port) && t.owners[p.NodePort] == owner {
			delete(t.owners, p.NodePort)
		}
	}
	var ports []record.PublicPort
	var err error
	for _, port := range wanted {
		if i := slices.IndexFunc(has, func(p record.PublicPort) bool { return p.Port == port }); i >= 0 {
			ports = append(ports, has[i])
			continue
		}
		// A random start keeps late packets of the last match away from the next match.
		start := t.first + rand.N(t.last-t.first+1)
		for _, e := range had {
			if e.Name == port.Name && e.Port >= int32(t.first) && e.Port <= int32(t.last) {
				start = uint16(e.Port)
			}
		}
		number, ok := t.find(start)
		if !ok {
			err = fmt.Errorf("no public port is left for %q: %d-%d are all in use on this node", port.Name, t.first, t.last)
			continue
		}
		t.owners[number] = owner
		ports = append(ports, record.PublicPort{Port: port, NodePort: number})
	}
	return ports, err
}

func (t *Table) find(start uint16) (uint16, bool) {
	size := t.last - t.first + 1
	for i := range size {
		n := t.first + (start-t.first+i)%size
		if t.owners[n] == "" && !slices.Contains(t.hostPorts, n) && unbound(n) {
			return n, true
		}
	}
	return 0, false
}

// unbound reports whether no socket of the host has this port, in either protocol.
func unbound(port uint16) bool {
	free := func(c io.Closer, err error) bool { return err == nil && c.Close() == nil }
	return free(net.ListenTCP("tcp", &net.TCPAddr{Port: int(port)})) &&
		free(net.ListenUDP("udp", &net.UDPAddr{Port: int(port)}))
}
