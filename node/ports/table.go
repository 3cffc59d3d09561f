package ports

import (
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"time"
)

// restTime is how long a number that was given up is used only if nothing else fits. It keeps the late packets and
// the returning players of one match away from the next.
const restTime = 5 * time.Minute

var protocols = []string{"TCP", "UDP"}

// Claim is a port of the node that is not the Table's to give.
type Claim struct {
	Protocol string
	Number   uint16
}

// Claims names what has each such port, as in "a hostPort of another pod". Netfilter serves hostPorts and node ports
// without a socket, so a test bind would miss them.
type Claims map[Claim]string

// Table says which unit has which of the node's public ports.
type Table struct {
	// Bound reports whether a socket of the host has a port. A test may replace it before the Table is used.
	Bound func(Claim) bool

	numbers Range
	// origin is where in the range the search for room begins. It is random, so that a new Table is unlikely to
	// begin with the numbers that were given up just before.
	origin int

	mu      sync.Mutex
	claims  Claims
	owners  map[uint16]string
	held    map[string][]uint16 // by owner
	freedAt map[uint16]time.Time
}

// NewTable returns a Table that gives out numbers from a range.
func NewTable(r Range) *Table {
	return &Table{
		Bound: bound, numbers: r, origin: rand.N(r.size()),
		owners: map[uint16]string{}, held: map[string][]uint16{}, freedAt: map[uint16]time.Time{},
	}
}

// SetClaims replaces the claims, and returns the owners of the numbers on which they differ. Each of those should call
// Assign again.
func (t *Table) SetClaims(claims Claims) (owners []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for number, owner := range t.owners {
		if slices.ContainsFunc(protocols, func(p string) bool { return t.claims[Claim{p, number}] != claims[Claim{p, number}] }) {
			owners = append(owners, owner)
		}
	}
	t.claims = claims
	return owners
}

// Restore enters the numbers that an owner had before this Table was made. They may be outside its range.
func (t *Table) Restore(owner string, ports []Port) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.hold(owner, ports)
}

// Release takes back all of an owner's numbers.
func (t *Table) Release(owner string) { t.Restore(owner, nil) }

// Rest treats a number as one that has just been given up.
func (t *Table) Rest(number uint16) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.freedAt[number] = time.Now()
}

// hold makes the numbers of ports the owner's only ones. It takes none from another owner.
func (t *Table) hold(owner string, ports []Port) {
	now := time.Now()
	for _, n := range t.held[owner] {
		delete(t.owners, n)
		t.freedAt[n] = now
	}
	delete(t.held, owner)
	for _, p := range ports {
		if p.Public != 0 && !p.onHostPort() && t.owners[p.Public] == "" {
			t.owners[p.Public], t.held[owner] = owner, append(t.held[owner], p.Public)
			delete(t.freedAt, p.Public)
		}
	}
}

// bound reports whether a socket of the host has the port, on any address of either family.
func bound(c Claim) bool {
	var socket io.Closer
	var err error
	if c.Protocol == "TCP" {
		socket, err = net.ListenTCP("tcp", &net.TCPAddr{Port: int(c.Number)})
	} else {
		socket, err = net.ListenUDP("udp", &net.UDPAddr{Port: int(c.Number)})
	}
	return err != nil || socket.Close() != nil
}
