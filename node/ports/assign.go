package ports

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Request is all the public ports that one unit wants.
type Request struct {
	// Ports have the public numbers that the unit has now.
	Ports []Port
	// Prefer holds, by name, numbers that are taken if the whole pattern fits there.
	Prefer map[string]uint16
	// Avoid holds numbers that the unit cannot use.
	Avoid []uint16
	// Started says that the unit's program may have read its numbers, and Passthrough that it listens on them.
	Started, Passthrough bool
}

// Result is what a unit has after a Request.
type Result struct {
	// Ports are those that have a public number, in the order of the Request.
	Ports []Port
	// Moved says why ports have got other numbers, and Fault why some have none or are displaced. Either may be empty.
	Moved, Fault string
}

// Assign gives an owner a number for each port, and takes back its others. A port keeps the number that it has, until
// somebody else claims that. If any port finds no room, no port gets a first number, and a unit that has not started
// keeps none.
func (t *Table) Assign(owner string, r Request) Result {
	t.mu.Lock()
	defer t.mu.Unlock()
	r.Ports = slices.Clone(r.Ports)
	a := assignment{Table: t, Request: r, owner: owner}
	var all pattern
	for i := range a.Ports {
		p := &a.Ports[i]
		p.Public, p.Displaced, all = cmp.Or(p.Public, p.HostPort), false, append(all, p)
	}
	for _, p := range patterns(all) {
		a.giveWay(p)
	}
	if added := all.where(lacksNumber); len(added) > 0 {
		if err := a.add(all); err != nil {
			a.result.Fault = cmp.Or(a.result.Fault, err.Error())
			for _, p := range added {
				p.Public = 0
			}
		}
	}
	if r.Started || a.result.Fault == "" {
		a.result.Ports = slices.DeleteFunc(a.Ports, func(p Port) bool { return lacksNumber(&p) })
	}
	t.hold(owner, a.result.Ports)
	return a.result
}

func lacksNumber(p *Port) bool { return p.Public == 0 }

// assignment is one call of Assign. It changes its own copy of the Request's ports.
type assignment struct {
	*Table
	Request
	owner  string
	result Result
}

// rival names whoever else has a number in a protocol. It looks at the host's sockets only if asked to.
func (a *assignment) rival(c Claim, sockets bool) string {
	switch owner := a.owners[c.Number]; {
	case owner != "" && owner != a.owner:
		return "a public port of another unit"
	case a.claims[c] == "" && sockets && a.Bound(c):
		return "in use by a program on the node"
	}
	return a.claims[c]
}

// giveWay moves a pattern if somebody else has one of its numbers. If it cannot move, those ports are displaced.
func (a *assignment) giveWay(p pattern) {
	p = p.where(func(port *Port) bool { return !lacksNumber(port) && !port.onHostPort() })
	var cause string
	for _, port := range p {
		if rival := a.rival(Claim{port.Protocol, port.Public}, !a.Started); rival != "" {
			port.Displaced, cause = true, fmt.Sprintf("%d/%s, the public port of %s, is now %s", port.Public, port.Protocol, port.Name, rival)
		}
	}
	switch {
	case cause == "":
	case a.Started && a.Passthrough:
		a.result.Fault = cause + "; the program listens on that number, so only a new pod can get another"
	case a.place(p):
		a.result.Moved = fmt.Sprintf("%s; %v moved to the numbers from %d on", cause, p, p[0].Public)
	default:
		a.result.Fault = fmt.Sprintf("%s, and %v", cause, a.noRoom(p))
	}
}

// add gives a number to each port that has none.
func (a *assignment) add(all pattern) error {
	for _, p := range patterns(all) {
		for _, port := range p.where(lacksNumber) {
			a.join(port, p)
		}
	}
	rest := all.where(lacksNumber)
	if err := neverFits(rest, a.numbers); err != nil {
		return err
	}
	for _, p := range patterns(rest) {
		if !a.place(p) {
			return a.noRoom(p)
		}
	}
	return nil
}

func (a *assignment) noRoom(p pattern) error {
	return fmt.Errorf("the public port range %v has no room on this node for %v", a.numbers, p)
}

// join gives a port the number that its nearest neighbour in the pattern calls for, if that is free.
func (a *assignment) join(port *Port, p pattern) {
	placed := p.where(func(other *Port) bool { return !lacksNumber(other) })
	if len(placed) == 0 {
		return
	}
	distance := func(other *Port) uint16 {
		return max(other.Container, port.Container) - min(other.Container, port.Container)
	}
	nearest := slices.MinFunc(placed, func(x, y *Port) int { return cmp.Compare(distance(x), distance(y)) })
	n := int(nearest.Public) + int(port.Container) - int(nearest.Container)
	shared := distance(nearest) == 0 && !nearest.onHostPort()
	if (shared || a.numbers.Contains(n) && !a.taken(uint16(n), port.Container)) && a.rival(Claim{port.Protocol, uint16(n)}, true) == "" {
		port.Public = uint16(n)
	}
}

// taken reports whether the unit must avoid a number, or has it for another container number than the given one.
func (a *assignment) taken(n, container uint16) bool {
	return slices.Contains(a.Avoid, n) || slices.ContainsFunc(a.Ports, func(p Port) bool { return p.Public == n && p.Container != container })
}

// place gives a pattern new numbers, and reports whether there was room.
//
// It takes the first place that fits, so that the numbers in use stay close together and the free ones in one piece.
// Places with a number that is resting come last, and of those the one that has rested longest comes first.
func (a *assignment) place(p pattern) bool {
	for _, port := range p {
		if n, ok := a.Prefer[port.Name]; ok && a.tryAt(p, int(n)-p.offset(port)) {
			return true
		}
	}
	type place struct {
		base    int
		freedAt time.Time
	}
	var resting []place
	// With the origin on a multiple of the span, patterns of one shape fill the range to its last number.
	size, origin, rested := a.numbers.size(), a.origin-a.origin%p.span(), time.Now().Add(-restTime)
	for i := range size {
		at := place{base: int(a.numbers.First) + (origin+i)%size}
		if !a.fits(p, at.base, false) {
			continue
		}
		for _, port := range p {
			if freed := a.freedAt[uint16(at.base+p.offset(port))]; freed.After(at.freedAt) {
				at.freedAt = freed
			}
		}
		if at.freedAt.After(rested) {
			resting = append(resting, at)
		} else if a.tryAt(p, at.base) {
			return true
		}
	}
	slices.SortFunc(resting, func(x, y place) int { return cmp.Or(x.freedAt.Compare(y.freedAt), cmp.Compare(x.base, y.base)) })
	return slices.ContainsFunc(resting, func(at place) bool { return a.tryAt(p, at.base) })
}

// fits reports whether the pattern's numbers from base on are free in both protocols.
func (a *assignment) fits(p pattern, base int, sockets bool) bool {
	return !slices.ContainsFunc(p, func(port *Port) bool {
		n := base + p.offset(port)
		return !a.numbers.Contains(n) || a.owners[uint16(n)] != "" || a.taken(uint16(n), 0) ||
			slices.ContainsFunc(protocols, func(protocol string) bool { return a.rival(Claim{protocol, uint16(n)}, sockets) != "" })
	})
}

func (a *assignment) tryAt(p pattern, base int) bool {
	if !a.fits(p, base, true) {
		return false
	}
	for _, port := range p {
		port.Public, port.Displaced = uint16(base+p.offset(port)), false
	}
	return true
}
