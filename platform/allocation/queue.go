package allocation

import (
	"slices"
	"sort"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// places is how many offers, backfills and releases one replica has under way at most. Without a bound, a burst queues
// inside the API server, where the wait counts against each node's time to answer.
const places = 64

// minPlaces is how many of them stay open, however slow the answers are.
const minPlaces = 8

// turn is a caller's claim to one of the places.
type turn struct {
	namespace string
	// node is the one that has to answer. It is empty for a lookup.
	node string
	// match is set for a backfill. An Allocation holds one at a time, so a second write would only fail.
	match types.UID
	// since orders the turns of a namespace.
	since time.Time
	// granted is closed once the turn has a place.
	granted chan struct{}
}

func (t *turn) isGranted() bool {
	select {
	case <-t.granted:
		return true
	default:
		return false
	}
}

// queue hands out the places. Namespaces take turns, and within each the oldest goes first.
//
// No namespace holds more than it leaves free, and no node more than the namespace could still take. So one namespace
// gets half of the places, and a silent node half of those. A turn that may not have a place holds up no other.
type queue struct {
	mu      sync.Mutex
	closed  int // how many places are out of use
	holding []*turn
	lines   [][]*turn // one for each namespace that waits, with the one that was served last at the end
}

// join puts a turn into the queue. It must leave again.
func (q *queue) join(t *turn) *turn {
	q.mu.Lock()
	defer q.mu.Unlock()
	t.granted = make(chan struct{})
	i := slices.IndexFunc(q.lines, func(line []*turn) bool { return line[0].namespace == t.namespace })
	if i < 0 {
		i, q.lines = len(q.lines), append(q.lines, nil)
	}
	line := q.lines[i]
	q.lines[i] = slices.Insert(line, sort.Search(len(line), func(j int) bool { return line[j].since.After(t.since) }), t)
	for q.grant() {
	}
	return t
}

// leave gives up a turn's place, or its wait for one. A second call does nothing.
func (q *queue) leave(t *turn) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.remove(t)
	for q.grant() {
	}
}

// adapt closes a place after a slow answer, and opens one after a quick one.
func (q *queue) adapt(slow bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if slow {
		q.closed = min(q.closed+1, places-minPlaces)
	} else {
		q.closed = max(q.closed-1, 0)
	}
}

func (q *queue) waiting() (n int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, line := range q.lines {
		n += len(line)
	}
	return n
}

func (q *queue) remove(t *turn) {
	is := func(other *turn) bool { return other == t }
	q.holding = slices.DeleteFunc(q.holding, is)
	for i, line := range q.lines {
		q.lines[i] = slices.DeleteFunc(line, is)
	}
	q.lines = slices.DeleteFunc(q.lines, func(line []*turn) bool { return len(line) == 0 })
}

// grant gives a place to the next turn that may have one, and reports whether there was any.
func (q *queue) grant() bool {
	byNamespace, byNode, matches := map[string]int{}, map[string]int{}, map[types.UID]bool{}
	for _, t := range q.holding {
		byNamespace[t.namespace]++
		byNode[t.node]++
		matches[t.match] = t.match != ""
	}
	for i, line := range q.lines {
		room := (places - q.closed - len(q.holding) - byNamespace[line[0].namespace]) / 2
		for _, t := range line {
			if byNode[t.node] < room && !matches[t.match] {
				q.lines = append(slices.Delete(q.lines, i, i+1), line)
				q.remove(t)
				q.holding = append(q.holding, t)
				close(t.granted)
				return true
			}
		}
	}
	return false
}
