package plan

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/node/record"
)

// world is a cluster reduced to what the decisions rely on: objects with versions, writes that fail on a
// stale one, and nodes that run the agent's own rules. It checks each promise at the moment at which it could break.
type world struct {
	*testing.T
	*rand.Rand
	now         time.Time
	serial      int
	workload    *api.Workload
	units       []*simulated
	allocations []*simulatedAllocation
}

// simulated is one unit.
type simulated struct {
	name string
	// versions are all that the API server has held of the Unit, with its pod at that time.
	versions []Unit
	// own is the last version that the leader wrote, or that a pool's create returned. It never sees an earlier one.
	own  int
	gone bool

	// agent is the real agent's record of the unit, and agentSaw is the last version that it was given.
	agent    record.Record
	agentSaw int
	// offersSaw is the same for each Allocation, by its number. One past the last version stands for its deletion.
	offersSaw map[int]int

	// What really is the case, whatever the agent makes of it.
	broken bool // its template never says ready
	exited bool
	// accepted has the tokens of the offers whose acceptance the API server has stored. match is the one that stands.
	accepted map[string]bool
	match    string
	// shown has the tokens of the matches that have been in the unit's files.
	shown map[string]bool
}

type simulatedAllocation struct {
	versions []*api.Allocation
	gone     bool
	unit     string // the one that accepted it
	// released is set once a caller has let it go.
	released bool
	// entries are those of its roster that a node has acknowledged.
	entries []string
}

func (w *world) next() string {
	w.serial++
	return strconv.Itoa(w.serial)
}

func (s *simulated) latest() Unit { return s.versions[len(s.versions)-1] }

// write makes a new version of the Unit, if seen is the latest.
func (w *world) write(s *simulated, seen Unit, change func(*Unit)) bool {
	if s.gone || seen.ResourceVersion != s.latest().ResourceVersion {
		return false
	}
	u := s.latest()
	u.Unit = u.DeepCopy()
	change(&u)
	if !reflect.DeepEqual(u.Unit, s.latest().Unit) {
		u.ResourceVersion = w.next()
		s.versions = append(s.versions, u)
	}
	return true
}

// writePod changes the pod, which leaves the Unit's version alone.
func (w *world) writePod(s *simulated, change func(*Unit)) {
	u := s.latest()
	u.Pod = u.Pod.DeepCopy()
	change(&u)
	s.versions = append(s.versions, u)
}

// view returns a version from the index oldest on.
func (w *world) view(s *simulated, oldest int, stale bool) Unit {
	if !stale {
		return s.latest()
	}
	return s.versions[len(s.versions)-1-w.IntN(len(s.versions)-oldest)]
}

func (w *world) present() []*simulated {
	return slices.DeleteFunc(slices.Clone(w.units), func(s *simulated) bool { return s.gone })
}

func (w *world) named(name string) *simulated {
	return w.units[slices.IndexFunc(w.units, func(s *simulated) bool { return s.name == name })]
}
