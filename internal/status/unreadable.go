package status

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
