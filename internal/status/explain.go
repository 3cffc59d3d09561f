package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/suggest"
)

// Explain reports on a workload, a unit or pod, a match, or, for an empty question, the whole namespace. The name of a
// Service, Deployment, StatefulSet or Job stands for its workload. If a workload and a unit have the same name,
// unit/NAME picks the unit. The error for an unknown name suggests the nearest one.
func (f *Facts) Explain(question string) (*Report, error) {
	kind, name, err := parseQuestion(question)
	r := &Report{Namespace: f.Namespace.Name}
	members := f.members()
	f.withUnits = f.workloadsWithUnits()
	unit := find(members, func(m *member) bool { return m.name == name })
	owner := find(f.podOwners(), func(m *podOwner) bool { return m.name == name })
	service := find(f.Services.Items, func(s *corev1.Service) bool { return s.Name == name && s.Labels[api.WorkloadLabel] != "" })
	switch {
	case err != nil && f.explainMatch(r, strings.TrimSpace(question), members): // An id can hold a slash.
	case err != nil:
		return nil, err
	case name == "":
		f.explainNamespace(r, members)
	case kind == KindAllocation:
		if !f.explainMatch(r, name, members) {
			return nil, f.unknown(kind, name)
		}
	case kind != KindUnit && slices.Contains(f.workloadNames(), name):
		f.explainWorkload(r, name, members)
	case kind != KindWorkload && unit != nil:
		f.explainUnit(r, unit)
	case kind == "" && service != nil:
		f.explainWorkload(r, service.Labels[api.WorkloadLabel], members)
	case kind == "" && owner != nil && owner.workload() != "":
		f.explainWorkload(r, owner.workload(), members)
	case kind == "" && owner != nil:
		r.Kind, r.Name = KindWorkload, name
		f.explainOwner(r, owner)
	case kind == "" && f.explainMatch(r, name, members):
	default:
		return nil, f.unknown(kind, name)
	}
	f.addUnreadable(r)
	r.add("namespace/"+f.SystemNamespace, f.controllerFault())
	if len(f.Unread) > 0 {
		r.add("namespace/"+r.Namespace, note("Unread", "You may not read "+strings.Join(f.Unread, ", ")+", so causes there go unseen.", ""))
	}
	r.mergeFindings()
	return r, nil
}

func parseQuestion(question string) (Kind, string, error) {
	// The name is not lower-cased, because a workload's name is a label's value and may have capitals.
	prefix, name, hasKind := strings.Cut(strings.TrimSpace(question), "/")
	if !hasKind {
		return "", prefix, nil
	}
	switch strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(prefix), "."+api.GroupVersion.Group), "s") {
	case "workload":
		return KindWorkload, name, nil
	case "unit", "pod":
		return KindUnit, name, nil
	case "allocation", "match", "matche":
		return KindAllocation, name, nil
	}
	return "", "", suggest.Unknown("kind", prefix, []string{"workload", "unit", "pod", "allocation"})
}

// Names returns the workloads and units that one can ask about.
func (f *Facts) Names() []string { return slices.Concat(f.workloadNames(), f.unitNames()) }

func (f *Facts) unitNames() (names []string) {
	for _, m := range filter(f.members(), (*member).meantAsUnit) {
		names = append(names, m.name)
	}
	return names
}

func (f *Facts) unknown(kind Kind, name string) error {
	what, names := "workload, unit or match", f.Names()
	switch kind {
	case KindWorkload:
		what, names = "workload", f.workloadNames()
	case KindUnit:
		what, names = "unit", f.unitNames()
	case KindAllocation:
		return fmt.Errorf("no match %.128q in namespace %s: one that has ended is known only while its pod or its Event lasts", name, f.Namespace.Name)
	}
	hint := "it has none; choose another with --namespace"
	if len(names) > 0 {
		hint = cmp.Or(suggest.Hint("did you mean %s?", name, names), "zaroz status with no name lists its workloads")
	}
	return fmt.Errorf("no %s %.64q in namespace %s: %s", what, name, f.Namespace.Name, hint)
}

func (f *Facts) explainNamespace(r *Report, members []member) {
	r.Kind, r.Name = KindNamespace, r.Namespace
	for _, name := range f.workloadNames() {
		var part Report
		f.explainWorkload(&part, name, members)
		r.Workloads = append(r.Workloads, part.Workloads...)
		r.Findings = append(r.Findings, slices.DeleteFunc(part.Findings, func(found Finding) bool { return found.Severity != Problem })...)
	}
	for _, m := range filter(members, func(m *member) bool { return m.workload == "" && m.meantAsUnit() }) {
		f.addUnit(r, m, nil)
	}
	for _, m := range filter(f.podOwners(), func(m *podOwner) bool { return m.workload() == "" && m.empty && mountsUnits(&m.template.Spec) }) {
		f.explainOwner(r, m)
	}
}

// addUnreadable names the objects of the report's subject that could not be read in full.
func (f *Facts) addUnreadable(r *Report) {
	add := func(kind Kind, name, workload, fault string) {
		subject := r.Kind == KindNamespace || r.Kind == KindWorkload && r.Name == workload || r.Kind == kind && r.Name == name
		if subject && fault != "" {
			r.add(string(kind)+"/"+name, problem("Unreadable", sentence("It cannot be read in full", fault), "Correct that with kubectl patch, or delete the object."))
		}
	}
	for _, w := range f.Workloads.Items {
		add(KindWorkload, w.Name, w.Name, w.Fault)
	}
	for _, u := range f.Units.Items {
		add(KindUnit, u.Name, u.Spec.Workload, u.Fault)
	}
	for _, a := range f.Allocations.Items {
		add("allocation", a.Name, a.Spec.Workload, a.Fault)
	}
}
