package record

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/testenv/checkpointtest"
)

// play has a unit accept a match at noon, and returns its Allocation.
func play(t *testing.T, r *Record) *api.Allocation {
	al := offerOf("match", "t1")
	apply(t, r, al)
	al.Status = r.AnswerOffer(al, "", false, noon)
	apply(t, r, al)
	require.True(t, r.Allocated())
	return al
}

func apply(t *testing.T, r *Record, al *api.Allocation) {
	require.NoError(t, r.ApplyAllocations([]*api.Allocation{al}, noon))
	r.ApplyRules()
	al.Status = r.AllocationStatus(al, "", noon)
}

func TestBackfills(t *testing.T) {
	for name, c := range map[string]struct {
		changes     changes
		data        string
		revision    int64
		ifAccepting bool
		want        api.BackfillResult
		roster      string
	}{
		"plain":                     {nil, "3", 0, false, api.BackfillAccepted, "3"},
		"both conditions":           {changes{busy}, "3", 2, true, api.BackfillAccepted, "3"},
		"full":                      {changes{full}, "3", 2, true, api.BackfillFull, "2"},
		"full, with no condition":   {changes{full}, "3", 2, false, api.BackfillAccepted, "3"},
		"draining":                  {changes{deleted}, "3", 0, true, api.BackfillFull, "2"},
		"another came first":        {nil, "3", 1, false, api.BackfillConflict, "2"},
		"a revision to come":        {nil, "2", 3, false, api.BackfillConflict, "2"},
		"a repeat":                  {changes{full}, " 2 ", 1, true, api.BackfillAccepted, "2"},
		"a join":                    {nil, "", 0, true, api.BackfillAccepted, "2"},
		"a join of a full match":    {changes{full}, "", 0, true, api.BackfillFull, "2"},
		"data that cannot be given": {nil, "{", 0, false, api.BackfillInvalid, "2"},
	} {
		t.Run(name, func(t *testing.T) {
			r := serving()
			al := play(t, r)
			al.Spec.Text = "2"
			apply(t, r, al)
			for _, change := range c.changes {
				change(r)
				r.ApplyRules()
			}
			al.Spec.Backfill = &api.Backfill{ID: "b", IfAccepting: c.ifAccepting, Revision: c.revision, UserData: api.UserData{Text: c.data}}
			apply(t, r, al)
			r.Signals.Full = false
			apply(t, r, al) // The first answer stands.
			revision, _ := strconv.ParseInt(c.roster, 10, 64)
			require.Equal(t, []api.BackfillAnswer{{ID: "b", Result: c.want, Revision: revision}}, al.Status.Backfills)
			require.Equal(t, c.roster, string(r.View("").UserData))
			require.Equal(t, c.roster, string(al.Roster()))
		})
	}
}

func TestEditThatCannotBeTakenIsNamedInTheAllocation(t *testing.T) {
	r := serving()
	al := play(t, r)
	before := r.View("")
	al.Spec.Text = "{"
	require.Error(t, r.ApplyAllocations([]*api.Allocation{al}, noon))
	al.Status = r.AllocationStatus(al, "", noon)
	require.Equal(t, before, r.View(""))
	require.Contains(t, al.Status.Message, "not JSON")

	al.Spec.Text = "2"
	apply(t, r, al)
	require.Equal(t, []any{"", int64(2)}, []any{al.Status.Message, al.Status.Revision})
}

func TestEditIsTakenOnceItsOtherFormIsRemoved(t *testing.T) {
	r := serving()
	al := play(t, r)
	al.Spec.UserData = api.UserData{Text: "2", Value: &runtime.RawExtension{Raw: []byte("1")}}
	require.ErrorContains(t, r.ApplyAllocations([]*api.Allocation{al}, noon), "both set")
	al.Status = r.AllocationStatus(al, "", noon)
	require.Contains(t, al.Status.Message, "both set")

	al.Spec.Value = nil
	apply(t, r, al)
	require.Equal(t, []any{"2", "", ""}, []any{string(r.View("").UserData), al.Status.UserData, al.Status.Message})
}

// Each signal of a unit in a match leads here.
func TestRosterIsParsedOnlyWhenItChanges(t *testing.T) {
	r := serving()
	al := play(t, r)
	al.Spec.Text = "2"
	apply(t, r, al)
	// Only a parser would notice that this does not belong to its digest.
	al.Spec.Text = "{"
	r.Spec.Offer.Observed, al.Status.ObservedUserData = al.Spec.Digest(), al.Spec.Digest()
	before := al.Status
	apply(t, r, al)
	require.Equal(t, before, al.Status)
}

func TestOnlyTheLastAnswersAreKept(t *testing.T) {
	r := serving()
	al := play(t, r)
	for i := range 40 {
		al.Spec.Backfill = &api.Backfill{ID: strconv.Itoa(i)}
		apply(t, r, al)
	}
	require.Len(t, al.Status.Backfills, api.MaxBackfills)
	require.Equal(t, "39", al.Status.Backfills[api.MaxBackfills-1].ID)
}

func TestEditWhileTheCheckpointIsLostGetsItsRevision(t *testing.T) {
	al := play(t, serving())
	al.Spec.Text = "2"
	r := serving(func(r *Record) { r.PendingAccept.Container = "c1" })
	apply(t, r, al)
	require.Equal(t, "2", string(r.View("").UserData))
	require.EqualValues(t, 2, al.Status.Revision)
}

func TestNodeEndsAMatch(t *testing.T) {
	minute, zero := time.Minute, time.Duration(0)
	noShow := func(r *Record) { r.Pod.NoShowTimeout = &minute }
	releases := func(r *Record) { r.Pod.ReleaseAfter = &zero }
	pool := func(r *Record) { r.Pod.Unit, r.Spec.Origin = "u1", api.OriginPool }
	request := func(r *Record) { r.Pod.Unit, r.Spec.Origin = "u1", api.OriginRequest }
	joined := func(r *Record) {
		al := offerOf("match", "t1")
		al.Status.Phase, al.Spec.Backfill = api.Allocated, &api.Backfill{ID: "join"}
		require.NoError(t, r.ApplyAllocations([]*api.Allocation{al}, noon.Add(time.Second)))
	}
	for name, c := range map[string]struct {
		changes changes
		count   Count
		want    api.EndReason
		wait    time.Duration
		drain   api.DrainReason
	}{
		"no rule":                   {changes{pool, idle}, nobody, "", 0, ""},
		"idle":                      {changes{pool, releases, idle}, player, api.EndReleased, 0, ""},
		"not idle":                  {changes{pool, releases}, nobody, "", 0, ""},
		"idle, but joined since":    {changes{pool, releases, idle, joined}, nobody, "", 0, ""},
		"nobody came":               {changes{pool, noShow, full}, query, api.EndNoShow, 0, api.DrainReplace},
		"to a request unit":         {changes{request, noShow}, nobody, api.EndNoShow, 0, api.DrainStop},
		"to a unit that is reused":  {changes{request, noShow, releases}, nobody, api.EndNoShow, 0, ""},
		"to a Deployment's pod":     {changes{noShow}, nobody, api.EndNoShow, 0, ""},
		"somebody came":             {changes{pool, noShow}, player, "", 0, ""},
		"it said busy":              {changes{pool, noShow, busy, idle}, nobody, "", 0, ""},
		"somebody may be coming":    {changes{pool, noShow}, connecting, "", doubtInterval, ""},
		"nobody can tell":           {changes{pool, noShow}, unseen, "", doubtInterval, ""},
		"a join starts a new wait":  {changes{pool, noShow, busy, idle, joined}, nobody, "", time.Second - 789, ""},
		"but does not lengthen one": {changes{pool, noShow, joined}, nobody, api.EndNoShow, 0, api.DrainReplace},
	} {
		t.Run(name, func(t *testing.T) {
			r, now := serving(), noon.Add(time.Minute)
			play(t, r)
			for _, change := range c.changes {
				change(r)
				r.ApplyRules()
			}
			r.ObserveTraffic(c.count, now)
			reason, wait := r.MatchDue(c.count, now)
			require.Equal(t, []any{c.want, c.wait}, []any{reason, wait})
			if reason != "" {
				r.EndMatch(reason)
				require.Nil(t, r.View("").Allocation)
				require.True(t, c.drain == "" || r.quiet(new(int32(0))), "nothing holds its drain up")
			}
			require.Equal(t, c.drain, r.Drain)
		})
	}
}

func TestCheckpointedMatchOfTheFirstReleaseIsTakenOver(t *testing.T) {
	r, _ := checkpointtest.RoundTrip[Record](t, sampleV1(t))
	before := r.View("")
	require.NoError(t, r.ApplyAllocations(nil, noon))
	al := offerOf("id-4f", "t1")
	al.Spec.ID, al.Spec.Text, al.Status.Phase = "match-17", `{"teams": ["<red>"]}`, api.Allocated
	apply(t, r, al)
	require.Equal(t, before, r.View(""))
	require.Equal(t, []any{"id-4f", int64(1), ""}, []any{r.Answer.Name, al.Status.Revision, al.Status.UserData})
	require.Nil(t, r.Answer.AwaitedSince, "its players may have come long ago")
}

func TestMatchThatEndsBeforeItsFilesIsNotDelivered(t *testing.T) {
	r, al := serving(), offerOf("match", "t1")
	apply(t, r, al)
	al.Status = r.AnswerOffer(al, "", false, noon)
	dead(r)
	apply(t, r, al)
	require.Equal(t, []any{api.Ended, true}, []any{r.Answer.State, r.Answer.Undelivered})
}
