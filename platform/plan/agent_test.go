package plan

import (
	"strconv"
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
	s.agentSaw, s.accepted = len(s.versions)-1, map[string]bool{}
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
	w.now = w.now.Add(time.Microsecond)

	w.apply(s, func(r *record.Record) {
		// This is what the agent has the unit's directory do with ClearActivity.
		if answer := r.NewAnswer(seen.Unit); answer != nil && answer.State == api.Accepted && r.Signals.ActivitySince.Before(r.PendingAccept.At) {
			r.Signals.Activity = ""
		}
		_, _ = r.ApplySpec(seen.Unit) // There is no user data.
	})
	if s.agent.View("").Allocation != nil {
		require.True(w, s.accepted[s.agent.Answer.Token], "%s starts a match that the cluster never heard it accept", s.name)
	}
	report := s.agent.Report("n1", "", new(int32(0)))
	answering := s.agent.Offered()
	if answering {
		report = s.agent.AnswerOffer(report, false, w.now)
	}
	if stale && w.IntN(2) == 0 || !w.write(s, seen, func(u *Unit) { u.Status.Report = *report.DeepCopy() }) {
		return
	}
	if answering && report.Allocation.State == api.Accepted {
		w.accept(s, seen.Spec.Allocation)
	}
}

// accept checks an acceptance that the API server has stored.
func (w *world) accept(s *simulated, offer *api.Offer) {
	signals := s.agent.Signals
	require.True(w, signals.Ready && !signals.Full && signals.Activity != unitdir.Busy && s.agent.Drain == "" && !s.exited && !s.allocated(),
		"%s accepts although it is not free", s.name)
	i, _ := strconv.Atoi(offer.Name)
	require.Empty(w, w.allocations[i].unit, "allocation %d takes a second unit, %s", i, s.name)
	w.allocations[i].unit, s.match, s.accepted[offer.Token] = s.name, offer.Token, true
}
