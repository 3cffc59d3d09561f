package plan

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/labels"

	"zaroz.dev/zaroz/api"
)

// stored takes views apart, into what Best is given.
func stored(views []Unit) (units []*api.Unit, view func(*api.Unit) Unit) {
	for _, v := range views {
		units = append(units, v.Unit)
	}
	return units, func(u *api.Unit) Unit { return views[slices.Index(units, u)] }
}

func bestOf(views []Unit, criteria Criteria) *api.Unit {
	units, view := stored(views)
	return Best(units, view, criteria)
}

func TestBest(t *testing.T) {
	on := func(node string) trait { return func(u *Unit) { u.Status.Node = node } }
	ranked := func(u *Unit) { u.Labels = map[string]string{"mode": "ranked"} }
	current := Criteria{Revision: Revision(workload(0))}
	for name, c := range map[string]struct {
		criteria Criteria
		units    []Unit
		want     string
	}{
		"none is free": {current, []Unit{
			unit("a", starting), unit("b", full), unit("c", busy), unit("d", offered), unit("e", doomed), unit("f", silent),
			unit("g", request), unit("h", drainRequestedIf(api.DrainStop)), unit("i", deleted), unit("j", stopped), unit("k", sigterm),
			unit("l", podless), unit("n", agentDown), unit("o", deadSidecar(1)), unit("p", foreign, deleted),
			unit("r", func(u *Unit) { u.Fault = "unreadable" }), unit("q", func(u *Unit) { u.Status.Fault = "full" }), unit("m", func(u *Unit) { u.Pod.UID = "next" }),
		}, ""},
		"newest template":   {current, []Unit{unit("a", old, on("crowded")), unit("b")}, "b"},
		"an old one if not": {current, []Unit{unit("a", old)}, "a"},
		"youngest pod's":    {Criteria{}, []Unit{unit("a", foreign), unit("b", foreign, old, young)}, "b"},
		"busiest node":      {current, []Unit{unit("a"), unit("b", on("crowded"))}, "b"},
		"cordoned last":     {current, []Unit{unit("a", cordoned, on("crowded")), unit("b", old)}, "b"},
		"but not never":     {current, []Unit{unit("a", cordoned)}, "a"},
		"lapsed node last":  {current, []Unit{unit("a", on("lapsed")), unit("b", old)}, "b"},
		"selector":          {Criteria{Selector: labels.Set{"mode": "ranked"}.AsSelector()}, []Unit{unit("a"), unit("b", ranked)}, "b"},
		"key":               {Criteria{Key: "b"}, []Unit{unit("a"), unit("b", request)}, "b"},
	} {
		t.Run(name, func(t *testing.T) {
			c.criteria.Load = func(node string) int { return map[string]int{"crowded": 5, "lapsed": -1}[node] }
			if c.criteria.Selector == nil {
				c.criteria.Selector = labels.Everything()
			}
			for range 2 {
				assert.Equal(t, c.want, cmp.Or(bestOf(c.units, c.criteria), &api.Unit{}).Name)
				slices.Reverse(c.units)
			}
		})
	}
}

func TestBestViewsFewUnitsOfALargePool(t *testing.T) {
	var views []Unit
	for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(5000) {
		views = append(views, unit(fmt.Sprint("arena-", i)))
	}
	units, view := stored(views)
	viewed := 0
	criteria := Criteria{Selector: labels.Everything(), Revision: Revision(workload(0)), Load: func(string) int { return 0 }}
	best := Best(units, func(u *api.Unit) Unit { viewed++; return view(u) }, criteria)
	assert.Equal(t, views[0].Name, best.Name, "the first of equals")
	assert.Less(t, viewed, 50)
}

func TestPickFollowsSchedulingAndTheRollout(t *testing.T) {
	on := func(node string) trait { return func(u *Unit) { u.Status.Node = node } }
	units := []Unit{unit("failing", on("x")), unit("full", on("a")), unit("empty", on("b")), unit("old", old, on("c"))}
	loads := map[string]int{"x": -2, "a": 5, "b": 1, "c": 0}
	for want, c := range map[string]Criteria{"full": {}, "empty": {Spread: true}, "old": {PreferOld: true}} {
		c.Selector, c.Revision, c.Load = labels.Everything(), revision, func(node string) int { return loads[node] }
		assert.Equal(t, want, bestOf(units, c).Name)
	}
}

func TestCreditKeepsTheShare(t *testing.T) {
	for _, share := range []int32{0, 1, 10, 50, 99} {
		var credit Credit
		got := 0
		for i := range 200 {
			// For a while, only one of the templates has free units.
			gotNew := !credit.PrefersOld(share) && (i < 20 || i >= 23) || share > 0 && i == 30
			credit, got = credit.After(share, gotNew), got+lastIf(gotNew)
		}
		assert.InDelta(t, 2*share, got, 1, "%d%%", share)
	}
}
