package plan

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
)

func TestPromisesHoldUnderStaleViews(t *testing.T) {
	var seeds, matches, entries int
	for seed := range uint64(100) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			seeds++
			for _, a := range playAndConverge(t, seed).allocations {
				matches, entries = matches+lastIf(a.unit != ""), entries+len(a.entries)
			}
		})
	}
	t.Logf("%d matches, and %d entries in their rosters", matches, entries)
	require.True(t, seeds < 100 || matches > 100 && entries > 20, "the promises hold only because nothing happens")
}

func playAndConverge(t *testing.T, seed uint64) *world {
	w := &world{T: t, Rand: rand.New(rand.NewPCG(seed, 0)), now: epoch, workload: workload(3, func(s *api.WorkloadSpec) {
		s.IdleAction, s.MaxReplicas = api.IdleDestroy, new(int32(6))
	})}
	w.converge()
	for range 1000 {
		w.play()
	}
	w.workload.Spec.Template.Spec.SchedulerName = "sound"
	for _, s := range w.present() {
		w.signal(s, "open")
	}
	w.converge()

	status := w.workload.Status
	require.Equal(t, status.DesiredReplicas, status.Replicas, "%+v", status)
	require.Equal(t, status.DesiredReplicas, status.UpdatedReplicas)
	for _, s := range w.present() {
		if claim := s.latest().Claim(); claim != nil {
			i, _ := strconv.Atoi(claim.Name)
			a := w.allocations[i]
			require.True(t, !a.gone && a.unit == s.name, "%s stays reserved", s.name)
		}
	}
	for i, a := range w.allocations {
		require.True(t, a.gone || w.named(a.unit).allocated(), "allocation %d outlives its match", i)
	}
	return w
}

func (w *world) play() {
	roll, units, spec := w.IntN(100), w.present(), &w.workload.Spec
	switch {
	case roll < 4:
		first := &api.Allocation{ObjectMeta: metav1.ObjectMeta{Name: strconv.Itoa(len(w.allocations))}}
		first.Spec.Text = rosterOf(nil)
		w.allocations = append(w.allocations, &simulatedAllocation{versions: []*api.Allocation{first}})
	case roll < 5:
		spec.Replicas, spec.Spare.IntVal = new(int32(w.IntN(6))), int32(w.IntN(3))
	case roll < 6:
		spec.Template.Spec.SchedulerName = []string{"a", "b", "broken"}[w.IntN(3)]
	case roll < 7:
		w.now = w.now.Add(time.Duration(w.IntN(20)) * time.Minute)
	case roll < 15:
		w.reconcilePool(true)
	case roll < 45 && len(w.allocations) > 0:
		if i := len(w.allocations) - 1 - w.IntN(min(3, len(w.allocations))); roll < 16 {
			w.release(w.allocations[i])
		} else if roll >= 40 {
			w.backfill(w.allocations[i])
		} else {
			w.advance(i, true, roll < 17)
		}
	case len(units) == 0:
	case roll < 58:
		signals := []string{"ready", "ready", "ready", "idle", "idle", "busy", "busy", "full", "open", "open", "exit"}
		w.signal(units[w.IntN(len(units))], signals[w.IntN(len(signals))])
	case roll < 80:
		w.node(units[w.IntN(len(units))], true)
	default:
		w.reconcileUnit(units[w.IntN(len(units))], true)
	}
}

// converge lets everybody act on the truth, with every request given up. It goes on for 40 minutes, and then until a
// round changes nothing, because a drain can time out in any round.
func (w *world) converge() {
	for round, before := 0, -1; round < 40 || before != w.changes(); round++ {
		require.Less(w, round, 100, "the cluster does not come to rest")
		before = w.changes()
		w.now = w.now.Add(time.Minute)
		w.reconcilePool(false)
		for _, s := range w.present() {
			w.reconcileUnit(s, false)
			w.signal(s, "ready")
			w.node(s, false)
		}
		for i := range w.allocations {
			w.advance(i, false, true)
		}
	}
}

// changes returns a number that grows with each write.
func (w *world) changes() (n int) {
	for _, s := range w.units {
		n += len(s.versions) + lastIf(s.gone)
	}
	for _, a := range w.allocations {
		n += len(a.versions) + lastIf(a.gone)
	}
	return n
}

func (w *world) reconcilePool(stale bool) {
	var views []Unit
	members, sound, revision := 0, 0, Revision(w.workload)
	for _, s := range w.present() {
		view := w.view(s, s.own, stale)
		views = append(views, view)
		if !s.latest().Leaving() && !s.latest().Ended() && !s.exited {
			members++
		}
		if view.Pod != nil && view.Pod.Labels[api.RevisionLabel] == revision && !s.broken {
			sound++
		}
	}
	pool := withOverlap(w.workload, views, w.now)
	w.workload.Status = pool.Status
	if size := int(pool.Status.DesiredReplicas); pool.Start > 0 {
		require.LessOrEqual(w, members+pool.Start, size+max(1, (size+3)/4), "the pool overshoots")
	}
	for range pool.Start {
		name := "unit-" + w.next()
		first := Unit{Unit: &api.Unit{ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: w.next()}, Spec: api.UnitSpec{Origin: api.OriginPool}}}
		w.units = append(w.units, &simulated{name: name, versions: []Unit{first}})
	}
	for _, d := range pool.Drains {
		s, seen := w.named(d.Unit.Name), Unit{Unit: d.Unit}
		if d.Reason == api.DrainReplace && d.Unit.Status.Ready && !s.exited {
			require.Positive(w, sound, "a broken template drains %s", s.name)
		}
		if d.If == nil {
			require.True(w, d.Unit.Status.Allocation != nil || d.Unit.Status.Activity == api.Busy, "%s is taken for empty, and not asked", s.name)
		}
		w.lead(s, seen, func(u *Unit) { u.Spec.Drain = d.Drain })
	}
	for _, u := range pool.Remove {
		w.lead(w.named(u.Name), Unit{Unit: u}, deleted)
	}
}

// lead is a write of the leader's, which it sees from then on.
func (w *world) lead(s *simulated, seen Unit, change func(*Unit)) {
	if w.write(s, seen, change) {
		s.own = len(s.versions) - 1
	}
}

func (w *world) reconcileUnit(s *simulated, stale bool) {
	u := w.view(s, s.own, stale)
	if claim := u.Claim(); claim != nil {
		i, _ := strconv.Atoi(claim.Name)
		if a := w.allocations[i]; a.gone || !Holds(a.latest(), claim) {
			require.NotEqual(w, claim.Token, s.match, "a match is taken from %s", s.name)
			w.lead(s, u, func(u *Unit) { u.Spec.Released = claim.Token })
			return
		}
	}
	step := ForUnit(u, w.workload, w.now)
	switch step.Action {
	case Edit:
		w.lead(s, u, func(u *Unit) { u.Spec = step.Spec })
	case StartPod:
		if s.latest().Pod == nil && s.agent.Pod.UID == "" {
			pod := unit(s.name).Pod
			pod.Labels[api.RevisionLabel], pod.CreationTimestamp = Revision(w.workload), metav1.NewTime(w.now)
			s.exited, s.broken = false, w.workload.Spec.Template.Spec.SchedulerName == "broken"
			w.writePod(s, func(u *Unit) { u.Pod = pod })
			s.own = len(s.versions) - 1
			s.startAgent(s.latest())
		}
	case DeletePod:
		if s.latest().Pod != nil {
			timedOut := u.Drain() != nil && w.now.Sub(u.Drain().Since.Time) >= time.Hour
			require.True(w, s.exited || timedOut || s.mayEnd(), "SIGTERM cuts the match on %s", s.name)
			w.signal(s, "exit")
			w.writePod(s, sigterm)
		}
	case Destroy:
		w.lead(s, u, deleted)
	case Finalize:
		s.gone = s.latest().Pod == nil
	}
	if phase, _ := Phase(u); !step.KeepStatus {
		w.lead(s, u, func(u *Unit) { u.Status.Phase, u.Status.ReadySince = phase, ReadySince(*u, w.now) })
	}
}
