package plan

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
)

// world is a cluster reduced to what the decisions rely on: objects with versions, writes that fail on a
// stale one, and nodes that know better. It checks each promise at the moment at which it could break.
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

	// What only its node knows.
	truth  api.Report
	broken bool // its template never says ready
	exited bool
}

type simulatedAllocation struct {
	versions []*api.Allocation
	gone     bool
	unit     string // the one that accepted it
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

func (s *simulated) allocated() bool { return s.truth.AcceptedOffer().Token != "" }

func (s *simulated) inSet() bool {
	return s.truth.Ready && s.truth.Accepting && s.truth.DrainReason == "" && !s.exited
}

func (s *simulated) quiet() bool { return !s.allocated() && s.truth.Activity != api.Busy }

func (w *world) signal(s *simulated, name string) {
	switch name {
	case "ready":
		s.truth.Ready = !s.broken
	case "full", "open":
		s.truth.Accepting = name == "open"
	case "exit":
		s.exited = true
	default:
		// A program that begins a match after the notice has been warned.
		if activity := api.Activity(name); activity != s.truth.Activity && s.truth.DrainReason == "" {
			w.now = w.now.Add(time.Microsecond)
			s.truth.ActivityState = api.ActivityState{Activity: activity, ActivitySince: new(metav1.NewMicroTime(w.now))}
		}
	}
}

// node is the agent's and the kubelet's turn.
func (w *world) node(s *simulated) {
	u := s.latest()
	if u.Pod == nil || s.gone {
		return
	}
	if u.Pod.DeletionTimestamp != nil {
		w.writePod(s, podless)
		return
	}
	if s.exited && exitOf(u.Pod) == nil {
		w.writePod(s, exited(0))
	}
	offer := u.Spec.Allocation
	if answer := s.truth.Allocation; answer != nil && (offer == nil || offer.Token != answer.Token) {
		s.truth.Allocation = nil
	}
	if d := u.Drain(); d != nil && s.truth.DrainReason == "" &&
		(d.If == nil || equality.Semantic.DeepEqual(*d.If, s.truth.ActivityState) && d.IfAllocation == s.truth.AcceptedOffer().Token) {
		if d.Reason == api.DrainDestroy && u.DeletionTimestamp == nil {
			require.Equal(w, api.Idle, s.truth.Activity, "idleAction hits %s", s.name)
		}
		s.truth.DrainReason = d.Reason
	}
	if offer != nil && s.truth.Allocation == nil {
		s.truth.Allocation = &api.Answer{Token: offer.Token, State: api.Declined}
		if s.inSet() && s.truth.Activity != api.Busy && offer.PodUID == s.truth.PodUID {
			w.accept(s, offer)
		}
	}
	w.write(s, s.latest(), func(u *Unit) {
		u.Status.Report = *s.truth.DeepCopy()
		u.Status.InSet, u.Status.Quiet = s.inSet(), s.quiet()
	})
}

func (w *world) accept(s *simulated, offer *api.Offer) {
	i, _ := strconv.Atoi(offer.Name)
	require.Empty(w, w.allocations[i].unit, "allocation %d takes a second unit, %s", i, s.name)
	w.allocations[i].unit = s.name
	s.truth.Allocation.State, s.truth.ActivityState = api.Accepted, api.ActivityState{}
}
