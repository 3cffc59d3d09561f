package record

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/unitdir"
)

var (
	nobody     = Count{}
	query      = Count{Players: 1}
	connecting = Count{Players: 1, Connecting: true}
	browser    = Count{Players: 1, Sporadic: true}
	player     = Count{Players: 1, Playing: true}
	unseen     = Count{Unsure: true}
)

func byTraffic(r *Record) { r.Pod.ByTraffic = true }

// sees observes the players so many seconds after noon.
func sees(c Count, seconds int) func(*Record) {
	return func(r *Record) { r.ObserveTraffic(c, afterNoon(seconds)) }
}

func afterNoon(seconds int) time.Time { return noon.Add(time.Duration(seconds) * time.Second) }

func TestActivityByTraffic(t *testing.T) {
	forgotten := func(r *Record) { r.Signals = unitdir.Signals{} }
	released := func(r *Record) { r.Spec.Offer = nil }
	bySignal := func(r *Record) { r.Pod.ByTraffic = false }
	reported := func(r *Record) { r.Pod.ContainerID = r.Container.ID }
	for name, c := range map[string]struct {
		changes changes
		want    api.Activity
		since   int
	}{
		"not counted yet":              {nil, "", 0},
		"empty":                        {changes{sees(nobody, 1), sees(nobody, 2)}, api.Idle, 1},
		"a player":                     {changes{sees(nobody, 1), sees(player, 2), sees(player, 3)}, api.Busy, 2},
		"the last player has left":     {changes{sees(player, 1), sees(query, 2)}, api.Idle, 2},
		"queries":                      {changes{sees(nobody, 1), sees(query, 2), sees(connecting, 3), sees(nobody, 4)}, api.Idle, 1},
		"a browser, or a slow player":  {changes{sees(nobody, 1), sees(browser, 2)}, "", 0},
		"unseen":                       {changes{sees(nobody, 1), sees(unseen, 2)}, "", 0},
		"unseen while busy":            {changes{sees(player, 1), sees(unseen, 2)}, api.Busy, 1},
		"still loading":                {changes{gated, sees(nobody, 1)}, "", 0},
		"loaded":                       {changes{gated, sees(nobody, 1), saysReady, sees(nobody, 600)}, api.Idle, 600},
		"a player before it is ready":  {changes{gated, sees(player, 1)}, api.Busy, 1},
		"just allocated":               {changes{sees(nobody, -9), accepted}, "", 0},
		"its players are on their way": {changes{accepted, sees(query, 59)}, "", 0},
		"its players have come":        {changes{accepted, sees(player, 1)}, api.Busy, 1},
		"nobody came":                  {changes{sees(nobody, -9), accepted, sees(nobody, 60)}, api.Idle, 60},
		"released":                     {changes{accepted, released, sees(nobody, 1)}, api.Idle, 1},
		"exited":                       {changes{sees(player, 1), dead}, "", 0},
		"switched off":                 {changes{sees(player, 1), bySignal, sees(player, 2)}, "", 0},
		"a new agent":                  {changes{sees(nobody, 1), (*Record).Restore}, "", 0},
		"a new agent, while busy":      {changes{sees(player, 1), (*Record).Restore, sees(unseen, 2)}, api.Busy, 1},
		"the program says idle":        {changes{idle, sees(player, 5)}, api.Idle, 0},
		"the program says busy":        {changes{busy, sees(nobody, 5)}, api.Busy, 1},
		"it said so before the match":  {changes{idle, accepted, forgotten, sees(player, 5)}, "", 0},
		"an earlier container said so": {changes{busy, dead, forgotten, restarted, reported, sees(nobody, 5)}, api.Idle, 5},
		"other signals":                {changes{saysReady, full, sees(player, 5)}, api.Busy, 5},
	} {
		t.Run(name, func(t *testing.T) {
			report := serving(append(changes{byTraffic}, c.changes...)...).Report("n1", "", nil)
			require.Equal(t, c.want, report.Activity)
			if c.want != "" {
				require.Equal(t, afterNoon(c.since).Truncate(time.Microsecond), report.ActivitySince.Time)
			}
		})
	}
}

func TestOnlyPlayKeepsAUnitFromAnAllocation(t *testing.T) {
	for count, want := range map[Count]bool{query: true, connecting: true, browser: true, unseen: true, player: false} {
		r := serving(byTraffic, sees(count, 0), offerMade)
		require.Equal(t, want, r.AnswerOffer(offerOf("match", "t1"), "", false, noon).Phase == api.Allocated, "%+v", count)
	}
}

func TestDrainsByTraffic(t *testing.T) {
	sawIdle := serving(byTraffic, sees(nobody, 0)).activity()
	order := func(reason api.DrainReason) func(*Record) {
		return func(r *Record) { r.Spec.Drain = &api.Drain{Reason: reason, PodUID: "p1", If: &sawIdle} }
	}
	for name, c := range map[string]struct {
		changes changes
		want    api.DrainReason
	}{
		"idle":                      {changes{order(api.DrainStop)}, api.DrainStop},
		"a query":                   {changes{sees(query, 1), order(api.DrainStop)}, api.DrainStop},
		"a player":                  {changes{sees(player, 1), order(api.DrainScaleDown)}, ""},
		"a new connection":          {changes{sees(connecting, 1), order(api.DrainDestroy)}, ""},
		"which was a query":         {changes{sees(connecting, 1), order(api.DrainStop), sees(nobody, 6)}, api.DrainStop},
		"which was a player":        {changes{sees(connecting, 1), order(api.DrainStop), sees(player, 6)}, ""},
		"which holds up no rollout": {changes{sees(connecting, 1), order(api.DrainReplace)}, api.DrainReplace},
		"and then a new agent":      {changes{sees(connecting, 1), order(api.DrainStop), (*Record).Restore, sees(nobody, 6)}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			require.Equal(t, c.want, serving(append(changes{byTraffic, sees(nobody, 0)}, c.changes...)...).Drain)
		})
	}

	// A program's idle lets SIGTERM come under players. Idle by traffic does not, since one may be logging in.
	r := serving(byTraffic, deleted, sees(connecting, 0))
	require.False(t, r.quiet(r.Players(connecting)))
	r = serving(byTraffic, sees(player, 0))
	require.Equal(t, MatchAtStake, r.Stake(r.Players(player)))
	r = serving(byTraffic, sees(player, 0), sees(nobody, 1))
	require.True(t, r.quiet(r.Players(nobody)))
}

func TestQueriesDoNotFlipTheShield(t *testing.T) {
	for name, c := range map[string]struct {
		changes changes
		players int32
		wait    time.Duration
	}{
		"between queries": {changes{byTraffic, sees(query, 0), sees(nobody, 5), sees(nobody, 10)}, 1, 55 * time.Second},
		"long after":      {changes{byTraffic, sees(query, -70), sees(nobody, -65), sees(nobody, 10)}, 0, 0},
		"draining":        {changes{byTraffic, sees(query, 0), sees(nobody, 5), deleted}, 0, 55 * time.Second},
		"after a player":  {changes{byTraffic, sees(connecting, 0), sees(player, 5), sees(nobody, 10)}, 0, 0},
		"by signal":       {changes{sees(query, 0), sees(nobody, 5), accepted}, 0, 0},
		"allocated":       {changes{byTraffic, accepted, sees(nobody, 10)}, 0, 50 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			r := serving(c.changes...)
			require.Equal(t, &c.players, r.Players(nobody))
			require.Equal(t, c.wait, r.TrafficWait(afterNoon(10)))
		})
	}
}

func TestRebuildKeepsTheSourceOfActivity(t *testing.T) {
	for name, c := range map[string]struct {
		before *Record
		want   api.Activity
	}{
		"traffic":                       {serving(byTraffic, sees(player, 0)), api.Idle},
		"the program":                   {serving(byTraffic, busy), api.Busy},
		"the program, before its match": {serving(byTraffic, func(r *Record) { r.Traffic.Overridden = true }), ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := serving(byTraffic)
			r.Rebuild(c.before.Report("n1", "", nil), &Survivor{r.Container, true, true})
			r.ObserveTraffic(nobody, noon)
			require.Equal(t, c.want, r.activity().Activity)
			require.Equal(t, c.want == api.Idle, r.quiet(new(int32(0))))
		})
	}
}

func TestActivityAnnotation(t *testing.T) {
	parse := func(text string) *PodInfo {
		return ParsePod(unitPod(map[string]string{api.ActivityAnnotation: text}), "")
	}
	for text, want := range map[string]bool{"": false, "signal": false, "traffic": true, "\ufeff \"Traffic\"\r\n": true} {
		info := parse(text)
		require.NoError(t, info.Errors[api.ActivityAnnotation])
		require.Equal(t, want, info.Update(Pod{ByTraffic: !want}).ByTraffic, text)
	}
	info := parse("players")
	require.EqualError(t, info.Errors[api.ActivityAnnotation], `"players" is neither signal nor traffic`)
	require.True(t, info.Update(Pod{ByTraffic: true}).ByTraffic, "a slip keeps the old value")
}
