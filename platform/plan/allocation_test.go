package plan

import (
	"cmp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/labels"

	"zaroz.dev/zaroz/api"
)

func TestAdvance(t *testing.T) {
	at := func(version string, traits ...trait) *api.Unit {
		u := unit("u", traits...).Unit
		u.ResourceVersion = version
		return u
	}
	rivals := func(u *Unit) { u.Spec.Allocation.Token = "rival" }
	originals := func(u *Unit) { u.Spec.Allocation.Name = "original" }
	earlier := func(u *Unit) { u.Status.Allocation.Token = "earlier" }
	for name, c := range map[string]struct {
		unit                        *api.Unit
		open                        time.Duration
		pending, givenUp, allocated Move
	}{
		"no unit":           {nil, 0, Pick, Drop, Drop},
		"as it was picked":  {at("1"), 0, Offer, Drop, Drop},
		"changed since":     {at("2"), 0, Pick, Drop, Drop},
		"a rival was first": {at("2", allocated, rivals), 0, Pick, Drop, Drop},
		"it is a copy":      {at("3", allocated, originals), 0, Pick, Drop, Drop},
		"offered":           {at("2", offered), time.Second, Stay, Withdraw, Stay},
		"an earlier answer": {at("2", allocated, earlier), 0, Stay, Withdraw, Stay},
		"silence":           {at("2", offered), OfferTimeout, Withdraw, Withdraw, Stay},
		"declined":          {at("3", answered(api.Declined)), 0, Withdraw, Withdraw, Drop},
		"accepted":          {at("3", allocated), time.Hour, Confirm, Confirm, Stay},
		"ended":             {at("4", answered(api.Ended)), 0, Confirm, Confirm, Drop},
		"its pod is gone":   {at("4", allocated, ended(api.PhaseFailed)), 0, Confirm, Confirm, Drop},
	} {
		t.Run(name, func(t *testing.T) {
			a := &api.Allocation{Spec: api.AllocationSpec{Candidate: &api.Candidate{Unit: "u", Version: "1", Token: "t"}}}
			assert.Equal(t, c.pending, Advance(a, c.unit, c.open, false))
			assert.Equal(t, c.givenUp, Advance(a, c.unit, c.open, true))
			a.Status.Phase = api.Allocated
			assert.Equal(t, c.allocated, Advance(a, c.unit, c.open, false))
		})
	}
}

func TestBest(t *testing.T) {
	on := func(node string) trait { return func(u *Unit) { u.Status.Node = node } }
	ranked := func(u *Unit) { u.Labels = map[string]string{"mode": "ranked"} }
	current := Wish{Revision: Revision(workload(0))}
	for name, c := range map[string]struct {
		wish  Wish
		units []Unit
		want  string
	}{
		"none is free": {current, []Unit{
			unit("a", starting), unit("b", full), unit("c", busy), unit("d", offered), unit("e", cordoned), unit("f", silent),
			unit("g", request), unit("h", proposed(api.DrainStop)), unit("i", deleted), unit("j", stopped), unit("k", sigterm),
			unit("l", podless), unit("m", func(u *Unit) { u.Pod.UID = "next" }),
		}, ""},
		"newest template":   {current, []Unit{unit("a", old, on("crowded")), unit("b")}, "b"},
		"an old one if not": {current, []Unit{unit("a", old)}, "a"},
		"youngest pod's":    {Wish{}, []Unit{unit("a", foreign), unit("b", foreign, old, young)}, "b"},
		"busiest node":      {current, []Unit{unit("a"), unit("b", on("crowded"))}, "b"},
		"lapsed node last":  {current, []Unit{unit("a", on("lapsed")), unit("b", old)}, "b"},
		"selector":          {Wish{Selector: labels.Set{"mode": "ranked"}.AsSelector()}, []Unit{unit("a"), unit("b", ranked)}, "b"},
		"key":               {Wish{Key: "b"}, []Unit{unit("a"), unit("b", request)}, "b"},
		"even half":         {Wish{Half: 0}, []Unit{unit("a"), unit("d")}, "d"},
		"odd half":          {Wish{Half: 1}, []Unit{unit("a"), unit("d")}, "a"},
		"own half in rush":  {Wish{Half: 1, Rush: true}, []Unit{unit("a"), unit("d", on("crowded"))}, "a"},
	} {
		t.Run(name, func(t *testing.T) {
			c.wish.Load = func(node string) int { return map[string]int{"crowded": 5, "lapsed": -1}[node] }
			if c.wish.Selector == nil {
				c.wish.Selector = labels.Everything()
			}
			assert.Equal(t, c.want, cmp.Or(Best(c.units, c.wish), &api.Unit{}).Name)
		})
	}
}
