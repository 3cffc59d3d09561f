package plan

import (
	"reflect"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/labels"

	"zaroz.dev/zaroz/api"
)

// This file plays the callers and the replicas in the property test.

func (a *simulatedAllocation) latest() *api.Allocation { return a.versions[len(a.versions)-1] }

// write makes a new version of the Allocation, if seen is the latest.
func (a *simulatedAllocation) write(seen *api.Allocation, change func(*api.Allocation)) bool {
	if a.gone || seen != a.latest() {
		return false
	}
	next := seen.DeepCopy()
	if change(next); !reflect.DeepEqual(next, seen) {
		a.versions = append(a.versions, next)
	}
	return true
}

// recent returns one of the last two versions.
func (w *world) recent(a *simulatedAllocation) *api.Allocation {
	return a.versions[max(0, len(a.versions)-1-w.IntN(6)/4)]
}

// release is a DELETE over HTTPS, whose replica may die after its first write, or kubectl delete.
func (w *world) release(a *simulatedAllocation) {
	if a.latest().Status.Phase == api.Allocated && w.IntN(2) == 0 {
		a.write(a.latest(), func(a *api.Allocation) {
			a.Status.Phase, a.Status.End = api.MatchEnded, &api.End{Reason: api.EndReleased}
		})
	} else {
		a.gone = true
	}
	w.letGo(a)
}

func (w *world) letGo(a *simulatedAllocation) {
	if a.unit != "" && !a.released && w.named(a.unit).match == a.latest().Spec.Candidate.Token {
		w.named(a.unit).match = ""
	}
	a.released = true
}

// backfill adds an entry to a roster that the caller has read, perhaps long ago.
func (w *world) backfill(a *simulatedAllocation) {
	read, seen, entry := a.versions[w.IntN(len(a.versions))], a.latest(), w.next()
	if w.IntN(2) == 0 {
		read = seen
	}
	if read.Status.Phase != api.Allocated || seen.Spec.Backfill != nil && api.FindBackfill(seen.Status.Backfills, seen.Spec.Backfill.ID) == nil {
		return
	}
	entries := strings.FieldsFunc(string(read.Roster()), func(r rune) bool { return strings.ContainsRune("[],", r) })
	a.write(seen, func(a *api.Allocation) {
		a.Spec.Backfill = &api.Backfill{ID: entry, IfAccepting: true, Revision: read.Status.Revision, UserData: api.UserData{Text: rosterOf(append(entries, entry))}}
	})
}

// advance is one move by any replica, from a stale view of the Allocation and of every unit.
func (w *world) advance(i int, stale, giveUp bool) {
	a := w.allocations[i]
	seen := a.latest()
	if stale {
		seen = w.recent(a)
	}
	var end *api.End
	if seen.Status.Phase == api.Allocated {
		require.Equal(w, seen.Spec.Candidate.Unit, a.unit, "no node has accepted allocation %d", i)
		s := w.named(a.unit)
		end, _ = EndOf(seen.Spec.Candidate, w.view(s, 0, stale).Unit, s.latest().Pod)
	}
	switch ForAllocation(seen, time.Duration(w.IntN(4))*time.Second, end != nil, giveUp) {
	case Pick:
		// Unlike a real replica, this one does not keep off the units that have other offers.
		var views []Unit
		for _, s := range w.present() {
			views = append(views, w.view(s, max(0, len(s.versions)-3), stale))
		}
		w.Shuffle(len(views), func(i, j int) { views[i], views[j] = views[j], views[i] })
		best := bestOf(views, Criteria{Selector: labels.Everything(), Load: func(string) int { return 0 }})
		a.write(seen, func(a *api.Allocation) {
			if a.Spec.Candidate = nil; best != nil {
				a.Spec.Candidate = &api.Candidate{Unit: best.Name, Node: "n1", PodUID: best.Status.PodUID, Token: w.next()}
			}
		})
	case End:
		if a.write(seen, func(a *api.Allocation) { a.Status.Phase, a.Status.End = api.MatchEnded, end }) {
			require.True(w, w.named(a.unit).exited, "allocation %d is ended in mid-match", i)
			w.letGo(a)
		}
	case Delete:
		if seen == a.latest() {
			require.True(w, a.unit == "" || a.released, "allocation %d is dropped in mid-match", i)
			a.gone = true
		}
	}
}
