package plan

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/node/record"
	"zaroz.dev/zaroz/unitdir"
)

func (s *simulated) allocated() bool { return s.match != "" }

// mayEnd reports whether the program has had its notice, and has no match that SIGTERM would cut.
func (s *simulated) mayEnd() bool {
	activity := s.agent.Signals.Activity
	return s.agent.View("").Drain != "" && (activity == unitdir.Idle || !s.allocated() && activity != unitdir.Busy)
}

// startAgent gives a new pod its record, with a container that runs.
func (s *simulated) startAgent(u Unit) {
	s.agent = record.Record{Pod: record.Pod{UID: u.Pod.UID, Gated: true}, Container: record.Container{ID: "c1", State: record.Running}}
	s.agentSaw, s.offersSaw, s.accepted, s.shown = len(s.versions)-1, map[int]int{}, map[string]bool{}, map[string]bool{}
}

// restartAgent leaves of the record only what its checkpoint holds.
func (w *world) restartAgent(s *simulated) {
	saved, err := json.Marshal(s.agent)
	require.NoError(w, err)
	s.agent = record.Record{}
	require.NoError(w, json.Unmarshal(saved, &s.agent))
	s.agent.Restore()
}

// apply changes the record as the agent does.
func (w *world) apply(s *simulated, change func(*record.Record)) {
	before := s.agent.Drain
	change(&s.agent)
	s.agent.ApplyRules()
	if before == "" && s.agent.Drain == api.DrainDestroy && s.latest().DeletionTimestamp == nil {
		require.Equal(w, unitdir.Idle, s.agent.Signals.Activity, "idleAction hits %s", s.name)
	}
}

// signal is something that the unit's program does.
func (w *world) signal(s *simulated, name string) {
	w.now = w.now.Add(time.Microsecond)
	w.apply(s, func(r *record.Record) {
		switch signals, activity := &r.Signals, unitdir.Activity(name); {
		case name == "ready":
			signals.Ready = !s.broken
		case name == "full", name == "open":
			signals.Full = name == "full"
		case name == "exit":
			s.exited, r.Container.State = true, record.Exited
		case activity != signals.Activity && r.Drain == "": // A program that begins a match after the notice has been warned.
			signals.Activity, signals.ActivitySince = activity, w.now
			signals.SaidBusy = signals.SaidBusy || activity == unitdir.Busy
		}
	})
}

// node is the kubelet's and the agent's turn. With stale, the agent's watch may lag and its write may be lost.
func (w *world) node(s *simulated, stale bool) {
	switch pod := s.latest().Pod; {
	case pod == nil || s.gone:
		return
	case pod.DeletionTimestamp != nil:
		w.writePod(s, podless)
		return
	case s.exited && exitOf(pod) == nil:
		w.writePod(s, exited(0))
	}
	if stale = stale && w.IntN(3) == 0; stale {
		s.agentSaw += w.IntN(len(s.versions) - s.agentSaw)
	} else {
		s.agentSaw = len(s.versions) - 1
	}
	seen := s.versions[s.agentSaw]
	if stale && w.IntN(4) == 0 {
		w.restartAgent(s)
	}
	w.now = w.now.Add(time.Microsecond)

	w.apply(s, func(r *record.Record) { _ = r.ApplySpec(seen.Unit) }) // The Unit has no user data.
	w.applyOffers(s, stale)
	w.answerOffers(s, stale)
	if !stale || w.IntN(2) == 0 {
		report := s.agent.Report("n1", "", new(int32(0)))
		if a := report.Allocation; a != nil && !a.Undelivered {
			require.True(w, s.shown[a.Token], "a caller gets 200 for a match that %s never had in its files", s.name)
		}
		w.write(s, seen, func(u *Unit) { u.Status.Report = *report.DeepCopy() })
	}
}

// offers returns what the agent's watch shows of the Allocations for its unit.
func (w *world) offers(s *simulated) (offers []*api.Allocation) {
	for i, a := range w.allocations {
		if saw := s.offersSaw[i]; saw < len(a.versions) && a.versions[saw].Spec.Candidate != nil && a.versions[saw].Spec.Candidate.Unit == s.name {
			offers = append(offers, a.versions[saw])
		}
	}
	return offers
}

// applyOffers moves that watch on, and hands what it shows to the record.
func (w *world) applyOffers(s *simulated, stale bool) {
	for i, a := range w.allocations {
		last := len(a.versions) - 1 + lastIf(a.gone)
		if stale {
			last -= w.IntN(last - s.offersSaw[i] + 1)
		}
		s.offersSaw[i] = last
	}
	offers, before := w.offers(s), s.agent
	w.apply(s, func(r *record.Record) {
		// This is what the agent has the unit's directory do with ClearActivity.
		if r.AcceptedIn(offers) && r.Signals.ActivitySince.Before(r.PendingAccept.At) {
			r.Signals.Activity = ""
		}
		require.NoError(w, r.ApplyAllocations(offers, w.now))
	})
	if now := s.agent.View(""); now.Allocation != nil {
		require.True(w, s.accepted[s.agent.Answer.Token], "%s starts a match that the cluster never heard it accept", s.name)
		s.shown[s.agent.Answer.Token] = true
		if was := before.View(""); was.Allocation != nil && *was.Allocation == *now.Allocation && s.agent.Signals.Full {
			require.Equal(w, was.UserData, now.UserData, "a player is added to %s, which is full", s.name)
		}
	}
	if before.Allocated() && !s.agent.Allocated() {
		require.NotEqual(w, before.Answer.Token, s.match, "%s drops a match that nobody has released", s.name)
	}
}

// answerOffers writes the node's part of each Allocation. With stale, a write may be lost, or only its reply.
func (w *world) answerOffers(s *simulated, stale bool) {
	for _, seen := range w.offers(s) {
		status, answering := s.agent.AllocationStatus(seen, "", w.now), s.agent.Offered() && s.agent.Has(seen)
		if answering {
			status = s.agent.AnswerOffer(seen, "", false, w.now)
		}
		i, _ := strconv.Atoi(seen.Name)
		a := w.allocations[i]
		if stale && w.IntN(2) == 0 || !a.write(seen, func(a *api.Allocation) { a.Status = *status.DeepCopy() }) {
			continue
		}
		if answering && status.Phase == api.Allocated {
			w.accept(s, a)
		}
		if b := seen.Spec.Backfill; b != nil && api.FindBackfill(seen.Status.Backfills, b.ID) == nil {
			if answer := api.FindBackfill(status.Backfills, b.ID); answer != nil && answer.Result == api.BackfillAccepted {
				a.entries = append(a.entries, b.ID)
			}
		}
		require.Equal(w, rosterOf(a.entries), string(a.latest().Roster()), "the roster is not what was acknowledged")
		if !stale || w.IntN(2) == 0 {
			s.offersSaw[i] = len(a.versions) - 1
		}
	}
}

func rosterOf(entries []string) string { return "[" + strings.Join(entries, ",") + "]" }

// accept checks an acceptance that the API server has stored.
func (w *world) accept(s *simulated, a *simulatedAllocation) {
	signals, token := s.agent.Signals, a.latest().Spec.Candidate.Token
	require.True(w, signals.Ready && !signals.Full && signals.Activity != unitdir.Busy && s.agent.Drain == "" && !s.exited,
		"%s accepts although it is not free", s.name)
	for _, other := range w.allocations {
		require.False(w, other.unit == s.name && !other.gone && other.latest().Status.End == nil, "%s is given twice", s.name)
	}
	require.Empty(w, a.unit, "allocation %s takes a second unit, %s", a.latest().Name, s.name)
	a.unit, s.match, s.accepted[token] = s.name, token, true
}
