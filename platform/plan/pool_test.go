package plan

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
)

func TestForPool(t *testing.T) {
	spare := func(n, most int32) func(*api.WorkloadSpec) {
		return func(s *api.WorkloadSpec) { s.Spare.IntVal, s.MaxReplicas = n, &most }
	}
	pinned := workload(1, func(s *api.WorkloadSpec) { s.Template.Spec.NodeName = "n1" })
	mixed := []Unit{unit("allocated", allocated), unit("busy", busy), unit("unsaid"), unit("idle", idle), unit("starting", starting)}
	// A question mark is a drain that the node may refuse.
	for name, c := range map[string]struct {
		w     *api.Workload
		units []Unit
		want  string
	}{
		"empty":                         {workload(3), nil, "start 3"},
		"complete":                      {workload(2), []Unit{unit("a", allocated), unit("b", starting)}, ""},
		"others do not count":           {workload(1), []Unit{unit("a", request), unit("b", foreign)}, "start 1"},
		"draining does not count":       {workload(1), []Unit{unit("a", drainRequested(api.DrainStop, 0))}, "start 1"},
		"a waiting pod is made again":   {workload(1), []Unit{unit("a", pending, sigterm, func(u *Unit) { u.Pod.Spec.NodeName = "" })}, ""},
		"a proposal may be refused":     {workload(1), []Unit{unit("a", idle, drainRequestedIf(api.DrainStop))}, ""},
		"ended":                         {workload(1), []Unit{unit("a", ended(api.PhaseStopped))}, "start 1, remove a"},
		"silent node":                   {workload(1), []Unit{unit("a", silent, allocated)}, "start 1"},
		"lost while it started":         {workload(1), []Unit{unit("a", silent), unit("b", silent, pending)}, "start 1"},
		"but not without end":           {workload(1), []Unit{unit("a", silent), unit("b", silent, pending), unit("c", silent, pending)}, ""},
		"silent node is back":           {workload(1), []Unit{unit("a", allocated), unit("b")}, "scale_down? b"},
		"spare":                         {workload(1, spare(2, 9)), []Unit{unit("a", allocated), unit("b", busy), unit("c", full)}, "start 2"},
		"spare within replicas":         {workload(3, spare(1, 9)), []Unit{unit("a", busy), unit("b"), unit("c")}, ""},
		"spare is capped":               {workload(1, spare(5, 3)), []Unit{unit("a", busy)}, "start 2"},
		"the cap takes busy units":      {workload(1, spare(1, 1)), []Unit{unit("a", busy), unit("b", busy)}, "scale_down a"},
		"starting goes first":           {workload(4), mixed, "scale_down? starting"},
		"then idle, then unsaid":        {workload(2), mixed, "scale_down? starting, scale_down? idle, scale_down? unsaid"},
		"no pod yet":                    {workload(1), []Unit{unit("a", starting), unit("b", withoutPodYet)}, "remove b"},
		"free before full":              {workload(1), []Unit{unit("a", full), unit("b")}, "scale_down? b"},
		"one who was asked suffices":    {workload(1), []Unit{unit("a", idle), unit("b", drainRequestedIf(api.DrainScaleDown))}, ""},
		"rollout surges":                {workload(2), []Unit{unit("a", old), unit("b", old)}, "start 1"},
		"and waits":                     {workload(1), []Unit{unit("a", old, starting), unit("new", starting)}, ""},
		"for a unit in the set":         {workload(1), []Unit{unit("a", old), unit("new", full)}, ""},
		"then drains":                   {workload(2), []Unit{unit("a", old, busy), unit("b", old), unit("new")}, "replace? b"},
		"busy ones last":                {workload(2), []Unit{unit("a", old, busy), unit("x", full), unit("y")}, "replace a"},
		"a broken surge makes room":     {workload(1), []Unit{unit("a", old), unit("broken", old, starting)}, "replace? broken"},
		"scale-down in a rollout":       {workload(1), []Unit{unit("a", old, busy), unit("b", old), unit("new", starting)}, "scale_down? b"},
		"two broken edits":              {workload(2), []Unit{unit("a", old), unit("b", old), unit("v2", full, func(u *Unit) { u.Pod.Labels[api.RevisionLabel] = "v2" })}, "scale_down? v2"},
		"a rollout starts only spares":  {workload(1, spare(1, 99)), several(20, old, allocated), "start 1"},
		"and then drains the rest":      {workload(1, spare(1, 99)), []Unit{unit("a", old, allocated), unit("b", old, busy), unit("new")}, "replace a, replace b"},
		"the growth limit drains none":  {workload(1, spare(1, 99)), several(20, full), ""},
		"allocated units have no limit": {workload(1, spare(1, 99)), append(several(20, allocated), unit("new", full, created(0))), "start 1"},
		"cordon":                        {workload(1), []Unit{unit("a", cordoned)}, "start 1"},
		"cordon, replaced":              {workload(1), []Unit{unit("a", cordoned, allocated), unit("b")}, "replace a"},
		"cordon, nowhere else":          {pinned, []Unit{unit("a", cordoned, func(u *Unit) { u.Pod.Labels[api.RevisionLabel] = Revision(pinned) })}, ""},
		"bad user data":                 {workload(1, func(s *api.WorkloadSpec) { s.Text = "{" }), nil, ""},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, c.want, describePool(withOverlap(c.w, c.units, epoch))) })
	}
}

func several(n int, traits ...trait) (units []Unit) {
	for i := range n {
		units = append(units, unit(fmt.Sprint(i), traits...))
	}
	return units
}

func TestSparesNeedNewUnitsToBeFree(t *testing.T) {
	for name, c := range map[string]struct {
		first       []Unit
		atFirst, is trait
		want        int
		reason      string
	}{
		"filled by players":    {nil, quiet, full, 40, api.ConditionHeadroom},
		"full from the start":  {nil, full, full, 12, api.ReasonNeverFree},
		"busy while it loads":  {nil, starting, busy, 12, api.ReasonNeverFree},
		"beside an older unit": {[]Unit{unit("free")}, full, full, 12, api.ReasonNeverFree},
		"in a rollout":         {several(2, old), full, full, 2 + 1, api.ConditionHeadroom},
	} {
		t.Run(name, func(t *testing.T) {
			w, units := workload(1, func(s *api.WorkloadSpec) { s.Spare.IntVal = 2 }), c.first
			for round := range 20 {
				pool := withOverlap(w, units, epoch)
				require.Empty(t, pool.Drains)
				w.Status = pool.Status
				fresh := several(pool.Start, created(time.Duration(round)*time.Second), c.atFirst)
				units = append(units, fresh...)
				w.Status = withOverlap(w, units, epoch).Status
				for _, u := range fresh {
					c.is(&u)
				}
			}
			assert.Len(t, units, c.want)
			assert.Equal(t, c.reason, meta.FindStatusCondition(w.Status.Conditions, api.ConditionHeadroom).Reason)
		})
	}
}

func TestRefusedCreateIsToldAndPaced(t *testing.T) {
	for pause, want := range map[time.Duration]string{time.Second: "", -time.Second: "start 1"} {
		pool := withOverlap(workload(50), nil, epoch)
		pool.Refused("exceeded quota", pause)
		assert.Equal(t, want, describePool(pool))
		assert.Equal(t, max(0, pause), pool.After)
		assert.Equal(t, "exceeded quota", meta.FindStatusCondition(pool.Status.Conditions, api.ConditionReady).Message)
	}
}

func TestSuccessEndsTheBackOff(t *testing.T) {
	used := func(u *Unit) { u.Status.Allocations = 1 }
	for name, c := range map[string]struct {
		unit Unit
		want int32
	}{
		"from before the crash": {unit("a", used), 8},
		"too young to tell":     {unit("a", created(-time.Second)), 8},
		"never ready":           {unit("a", created(-time.Minute), starting), 8},
		"has lasted":            {unit("a", created(-time.Minute)), 1},
		"has had a match":       {unit("a", created(-time.Second), used), 1},
	} {
		t.Run(name, func(t *testing.T) {
			w := workload(2)
			w.Status.BackOff = &api.BackOff{Rounds: 7, Until: metav1.NewTime(epoch.Add(-time.Minute))}
			assert.Equal(t, c.want, withOverlap(w, []Unit{c.unit, unit("b", ended(api.PhaseFailed))}, epoch).Status.BackOff.Rounds)
		})
	}
}

func describePool(p Pool) string {
	var parts []string
	if p.Start > 0 {
		parts = append(parts, fmt.Sprint("start ", p.Start))
	}
	for _, d := range p.Drains {
		parts = append(parts, describeDrain(d.Drain)+" "+d.Unit.Name)
	}
	for _, u := range p.Remove {
		parts = append(parts, "remove "+u.Name)
	}
	return strings.Join(parts, ", ")
}

func TestAFlappingNodeStartsNoUnit(t *testing.T) {
	since := func(ago time.Duration) trait {
		return func(u *Unit) { u.Node.Since = epoch.Add(-ago) }
	}
	units := []Unit{unit("a", silent, since(time.Second)), unit("b", silent, since(time.Minute)), unit("c", silent, since(-time.Hour))}
	pool := withOverlap(workload(3), units, epoch)
	assert.Equal(t, "start 2", describePool(pool))
	assert.Equal(t, 5*time.Second-time.Second, pool.After)
	assert.Equal(t, "start 3", describePool(withOverlap(workload(3), units, epoch.Add(pool.After))))
}

func TestBackOffDoublesAndIsForgotten(t *testing.T) {
	w, now := workload(2), epoch
	var pauses []time.Duration
	for range 8 {
		at := func(u *Unit) { u.Spec.LastRun.At = metav1.NewTime(now) }
		crashed := []Unit{unit("a", ended(api.PhaseFailed), at), unit("b", ended(api.PhaseFailed), at)}
		pool := withOverlap(w, crashed, now)
		require.Empty(t, describePool(pool))
		w.Status, now, pauses = pool.Status, now.Add(pool.After), append(pauses, pool.After/time.Second)
		require.Equal(t, "start 2", describePool(withOverlap(w, crashed, now)))
	}
	assert.Equal(t, []time.Duration{1, 2, 4, 8, 16, 32, 60, 60}, pauses)
	assert.Nil(t, withOverlap(w, nil, now.Add(backOffReset)).Status.BackOff)
	w.Spec.Readiness = api.ReadinessPod
	assert.Equal(t, "start 2", describePool(withOverlap(w, []Unit{unit("a", ended(api.PhaseFailed))}, now.Add(-time.Second))))
}

func TestOnlyWhatAPodCannotChangeMakesARevision(t *testing.T) {
	same := workload(9, func(s *api.WorkloadSpec) { s.Text, s.Spare.IntVal, s.IdleAction = "1", 2, api.IdleStop })
	assert.Equal(t, Revision(workload(1)), Revision(same))
	assert.NotEqual(t, Revision(same), Revision(workload(9, func(s *api.WorkloadSpec) { s.PublicPorts = []string{"game"} })))
}
