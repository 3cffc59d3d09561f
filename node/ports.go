package node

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
)

// publicPort is a container port and the node's port that leads to it.
type publicPort struct {
	lb.Port
	NodePort uint16 `json:"node_port"`
}

// portBook says which unit has which of the node's public ports.
type portBook struct {
	first, last uint16

	mu     sync.Mutex
	owners map[uint16]types.UID
	// hostPorts are pods' hostPorts, which netfilter serves with no socket for a bind to run into.
	hostPorts []uint16
}

func newPortBook(first, last uint16) *portBook {
	return &portBook{first: first, last: last, owners: map[uint16]types.UID{}}
}

func (b *portBook) avoid(hostPorts []uint16) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.hostPorts = hostPorts
}

// restore enters the ports that a checkpoint gives a unit.
func (b *portBook) restore(owner types.UID, ports []publicPort) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, p := range ports {
		b.owners[p.NodePort] = owner
	}
}

// assign gives owner a node port for each wanted port and takes back its others. A port keeps the
// number that it has, or else gets the one that it had before if that is free. If the ports run out,
// assign returns those that it found, and an error.
func (b *portBook) assign(owner types.UID, wanted []lb.Port, has []publicPort, had []api.PublicEndpoint) ([]publicPort, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, p := range has {
		if !slices.Contains(wanted, p.Port) && b.owners[p.NodePort] == owner {
			delete(b.owners, p.NodePort)
		}
	}
	var ports []publicPort
	var err error
	for _, port := range wanted {
		if i := slices.IndexFunc(has, func(p publicPort) bool { return p.Port == port }); i >= 0 {
			ports = append(ports, has[i])
			continue
		}
		// A random start keeps the last match's stragglers away from the next match.
		start := b.first + rand.N(b.last-b.first+1)
		for _, e := range had {
			if e.Name == port.Name && e.Port >= int32(b.first) && e.Port <= int32(b.last) {
				start = uint16(e.Port)
			}
		}
		number, ok := b.find(start)
		if !ok {
			err = fmt.Errorf("no public port is left for %q: %d-%d are all in use on this node", port.Name, b.first, b.last)
			continue
		}
		b.owners[number] = owner
		ports = append(ports, publicPort{port, number})
	}
	return ports, err
}

func (b *portBook) find(start uint16) (uint16, bool) {
	size := b.last - b.first + 1
	for i := range size {
		n := b.first + (start-b.first+i)%size
		if b.owners[n] == "" && !slices.Contains(b.hostPorts, n) && unbound(n) {
			return n, true
		}
	}
	return 0, false
}

// unbound says that no socket of the host has this port, in either protocol.
func unbound(port uint16) bool {
	free := func(c io.Closer, err error) bool { return err == nil && c.Close() == nil }
	return free(net.ListenTCP("tcp", &net.TCPAddr{Port: int(port)})) &&
		free(net.ListenUDP("udp", &net.UDPAddr{Port: int(port)}))
}
