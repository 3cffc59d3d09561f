package status

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/suggest"
)

// workloadNames returns each name that anything in the namespace gives a workload, in order.
func (f *Facts) workloadNames() []string {
	names := f.workloadsWithUnits()
	for _, s := range f.Services.Items {
		names = append(names, s.Labels[api.WorkloadLabel])
	}
	for _, a := range f.Allocations.Items {
		names = append(names, a.Spec.Workload)
	}
	return distinct(names)
}

// workloadsWithUnits returns the workloads that have units, or something that creates them.
func (f *Facts) workloadsWithUnits() (names []string) {
	for _, w := range f.Workloads.Items {
		names = append(names, w.Name)
	}
	for _, u := range f.Units.Items {
		names = append(names, u.Spec.Workload)
	}
	for _, pod := range f.Pods.Items {
		names = append(names, pod.Labels[api.WorkloadLabel])
	}
	for _, m := range f.podOwners() {
		names = append(names, m.workload())
	}
	return distinct(names)
}

func distinct(names []string) []string {
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

func (f *Facts) explainWorkload(r *Report, name string, all []member) {
	r.Kind, r.Name = KindWorkload, name
	object := "workload/" + name
	members := filter(all, func(m *member) bool { return m.workload == name })
	if w := find(f.Workloads.Items, func(w *api.Workload) bool { return w.Name == name }); w != nil {
		if !slices.ContainsFunc(members, func(m *member) bool { return m.Pod != nil }) {
			r.add(object, f.workloadVolumeFault())
		}
		r.add(object, rolloutFault(w), poolFault(w), headroomFault(w))
	}
	for _, m := range filter(f.podOwners(), func(m *podOwner) bool { return m.workload() == name }) {
		f.explainOwner(r, m)
	}
	if !slices.Contains(f.withUnits, name) {
		r.add(object, noUnits(name, f.withUnits))
		for _, m := range filter(all, func(m *member) bool { return m.workload == "" && m.meantAsUnit() }) {
			r.add("unit/"+m.name, noLabel())
		}
	}

	services := f.addServices(r, name, members)
	sum := Workload{Name: name}
	for _, m := range members {
		u := f.addUnit(r, m, services)
		sum.Units += count(!keptForLogs(m))
		sum.GettingPlayers += count(u.GettingPlayers)
		sum.Free += count(u.Free)
		sum.Allocated += count(u.Allocation != "")
	}
	for _, s := range services {
		sum.Services = append(sum.Services, s.Name)
	}
	r.Workloads = []Workload{sum}
	if len(services) > 0 && len(members) > 0 && sum.GettingPlayers == 0 {
		r.add(object, problem("PlayersRefused", "No unit takes new players, so they are refused.",
			"See each unit's reason. If all are full, add units."))
	}
	for _, a := range filter(f.Allocations.Items, func(a *api.Allocation) bool { return a.Spec.Workload == name }) {
		r.Allocations = append(r.Allocations, Allocation{ID: a.ID(), Phase: a.Status.Phase, Unit: a.Status.Unit})
		if a.Pending() {
			r.add("allocation/"+a.Name, problem("AllocationPending", sentence("It waits for a unit", a.Status.Message),
				"Raise the Workload's spare or maxReplicas, or check the allocation's key and selector."))
		}
	}
}

func count(yes bool) int {
	if yes {
		return 1
	}
	return 0
}

// poolFault passes on the controller's conditions if a pool is not as it should be.
func poolFault(w *api.Workload) *Finding {
	if w.DeletionTimestamp != nil {
		return problem(api.ReasonTerminating, "It was deleted, and goes once its units have drained. Applying it again does not take that back.",
			"Wait for the matches to end, and then apply it. Meanwhile a Workload of another name can take new matches.")
	}
	if w.Status.ObservedGeneration < w.Generation {
		return problem("NotObserved", "The controller has not acted on its present spec.", "That takes a moment after an edit. If it lasts, read the controller's log.")
	}
	if c := meta.FindStatusCondition(w.Status.Conditions, api.ConditionAvailable); c != nil && c.Status != metav1.ConditionTrue {
		cause := c.Message
		if c.Reason == api.ReasonStalled {
			cause = "" // rolloutFault gives it.
		}
		return problem("PoolShort", sentence("The pool is short of ready units", cause), "See each unit's reason, and: kubectl describe workload "+w.Name)
	}
	switch c := meta.FindStatusCondition(w.Status.Conditions, api.ConditionReady); {
	case c == nil || c.Reason == api.ReasonStalled:
	case c.Status != metav1.ConditionTrue:
		return note("Replacing", sentence("Units are being replaced", c.Message), "")
	case c.Reason == api.ReasonAtLimit:
		return note(c.Reason, sentence("The rollout is held at its limit", c.Message), "")
	case c.Message != "":
		return note("KeptBySpare", sentence("The pool does not empty", c.Message), "")
	}
	return nil
}

// rolloutFault says why a rollout has stalled.
func rolloutFault(w *api.Workload) *Finding {
	c := meta.FindStatusCondition(w.Status.Conditions, api.ConditionStalled)
	if c == nil || c.Reason == api.ReasonInvalidSpec || w.DeletionTimestamp != nil || w.Status.ObservedGeneration < w.Generation {
		return nil
	}
	remedy := "Apply a template that works, or put the old one back, which keeps its running units."
	switch c.Reason {
	case api.StallNeverReady:
		remedy += " If the new one only starts slowly, raise startTimeout."
	case api.StallNoRoom:
		remedy = "Add nodes or quota, ask for less in the template, or raise rollout.maxUnavailable."
	}
	return problem(api.ReasonStalled, sentence("The rollout has stalled", c.Message), remedy)
}

// keptForLogs reports whether a member is a pool unit that has failed or ended early, and has been replaced.
func keptForLogs(m *member) bool {
	return m.Spec.Origin == api.OriginPool && m.Ended() && m.LogsCommand() != ""
}

// crashed is only a note, because the pool's conditions say whether anything is still wrong.
func crashed(m *member) *Finding {
	run, what := m.Spec.LastRun, "It has failed"
	if run.Phase != api.PhaseFailed {
		what = "It has ended soon after its start"
	}
	return note(string(run.Phase), sentence(what, run.Message), "Its pod is kept for up to an hour. See: "+m.LogsCommand())
}

func headroomFault(w *api.Workload) *Finding {
	if w.DeletionTimestamp != nil || !meta.IsStatusConditionFalse(w.Status.Conditions, api.ConditionHeadroom) {
		return nil
	}
	if meta.FindStatusCondition(w.Status.Conditions, api.ConditionHeadroom).Reason == api.ReasonNeverFree {
		if w.Spec.Activity == api.ActivityByTraffic {
			return problem(api.ReasonNeverFree, "Traffic makes each new unit busy soon after its start, so the pool has stopped growing.",
				"If that is a scrape or a proxy, put its port in "+api.IgnorePortsAnnotation+". If it is players, raise spare.")
		}
		return problem(api.ReasonNeverFree, "New units are full or busy from their start, so the pool has stopped growing.",
			"Have the program say ready only when it can take players.")
	}
	if most := w.Spec.MaxReplicas; most != nil && ptr.Deref(w.Spec.Replicas, 1) > *most {
		return problem("AtMaxReplicas", "The pool is at maxReplicas, which is less than replicas.", "Raise maxReplicas, or lower replicas or your autoscaler's maximum.")
	}
	return problem("AtMaxReplicas", "The pool is at maxReplicas, and cannot keep its spare units.", "Raise maxReplicas, or release allocations that are over.")
}

func noUnits(name string, withUnits []string) *Finding {
	remedy := fmt.Sprintf("Put the label %s: %s in the pod template, or create a Workload of that name.", api.WorkloadLabel, name)
	remedy += suggest.Hint(" Or did you mean %s?", name, withUnits)
	return problem("NoUnits", "No pod and no Workload goes by this name.", remedy)
}
