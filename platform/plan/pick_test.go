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
