package ports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// maxGap is how far apart two container numbers can be and still keep their distance.
const maxGap = 16

// Port is a container port that is to be public.
type Port struct {
	Name string
	// Protocol is TCP or UDP.
	Protocol  string
	Container uint16
	// HostPort is the port's own hostPort, or zero. It becomes the public number of a port that has none yet.
	HostPort uint16
	// Public is the node's number for the port, or zero.
	Public uint16
	// Displaced says that Public now belongs to somebody else, and that the port could not move.
	Displaced bool
}

// onHostPort reports whether the port is published under its own hostPort, which a Table does not manage.
func (p *Port) onHostPort() bool { return p.HostPort != 0 && p.Public == p.HostPort }

// A pattern is ports, in the order of their container numbers, that get their public numbers together.
type pattern []*Port

// patterns groups ports, so that each is within maxGap of the one before it.
func patterns(ports []*Port) (all []pattern) {
	byNumber := func(a, b *Port) int { return cmp.Compare(a.Container, b.Container) }
	var last uint16
	for i, p := range slices.SortedStableFunc(slices.Values(ports), byNumber) {
		if i == 0 || p.Container-last > maxGap {
			all = append(all, nil)
		}
		all[len(all)-1], last = append(all[len(all)-1], p), p.Container
	}
	return all
}

func (p pattern) offset(port *Port) int { return int(port.Container - p[0].Container) }

// span counts the numbers from the pattern's first to its last.
func (p pattern) span() int { return p.offset(p[len(p)-1]) + 1 }

// where returns the ports for which is holds.
func (p pattern) where(is func(*Port) bool) pattern {
	return slices.DeleteFunc(slices.Clone(p), func(port *Port) bool { return !is(port) })
}

func (p pattern) String() string {
	var names []string
	for _, port := range p {
		names = append(names, fmt.Sprintf("%s (%d/%s)", port.Name, port.Container, port.Protocol))
	}
	return strings.Join(names, ", ")
}

// neverFits returns an error if the ports would not fit the range even on an empty node.
func neverFits(ports pattern, r Range) error {
	numbers := map[uint16]bool{}
	for _, p := range patterns(ports) {
		if p.span() > r.size() {
			return fmt.Errorf("the ports %v can never fit the public port range %v: they span %d numbers, and it has %d", p, r, p.span(), r.size())
		}
		for _, port := range p {
			numbers[port.Container] = true
		}
	}
	if len(numbers) > r.size() {
		return fmt.Errorf("the ports %v can never fit the public port range %v: they need %d numbers, and it has %d", ports, r, len(numbers), r.size())
	}
	return nil
}
