package status

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
)

// maker is a Deployment, StatefulSet or Job.
type maker struct {
	kind, name string
	template   *corev1.PodTemplateSpec
	// empty says that it has no pods, and short that it has fewer of this template than it wants.
	empty, short bool
}

func (f *Facts) makers() (makers []maker) {
	wanted := func(replicas *int32) int32 { return *cmp.Or(replicas, new(int32(1))) }
	for _, d := range f.Deployments.Items {
		makers = append(makers, maker{"deployment", d.Name, &d.Spec.Template, d.Status.Replicas == 0, d.Status.UpdatedReplicas < wanted(d.Spec.Replicas)})
	}
	for _, s := range f.StatefulSets.Items {
		makers = append(makers, maker{"statefulset", s.Name, &s.Spec.Template, s.Status.Replicas == 0, s.Status.Replicas < wanted(s.Spec.Replicas)})
	}
	for _, j := range f.Jobs.Items {
		empty := j.Status.Active+j.Status.Succeeded+j.Status.Failed == 0
		makers = append(makers, maker{"job", j.Name, &j.Spec.Template, empty, empty && !*cmp.Or(j.Spec.Suspend, new(false))})
	}
	return makers
}

func (m *maker) workload() string { return m.template.Labels[api.WorkloadLabel] }

// explainMaker finds the slips in a template, which may never have become a pod.
func (f *Facts) explainMaker(r *Report, m *maker) {
	object := m.kind + "/" + m.name
	r.add(object, volumeFault(&m.template.Spec))
	if m.workload() == "" {
		r.add(object, noLabel(Problem))
	}
	if !m.short {
		return
	}
	if fault := f.hostPathFault(); fault != nil && mountsUnits(&m.template.Spec) {
		r.add(object, fault)
	} else if e := find(f.Warnings.Items, m.failedToCreate); e != nil {
		r.add(object, problem("PodsRefused", sentence("Its pods are refused", e.Message), "Correct the pod template, or the quota or policy that is named."))
	}
}

func (m *maker) failedToCreate(e *corev1.Event) bool {
	kind, name := strings.ToLower(e.InvolvedObject.Kind), e.InvolvedObject.Name
	if i := strings.LastIndexByte(name, '-'); kind == "replicaset" && i > 0 {
		kind, name = "deployment", name[:i]
	}
	return e.Reason == "FailedCreate" && kind == m.kind && name == m.name
}

func volumeFault(pod *corev1.PodSpec) *Finding {
	if mountsUnits(pod) {
		return nil
	}
	return problem("NoVolume", "It is not a unit: no container mounts the hostPath "+api.UnitsPath+".",
		"Add these to the pod template, the first two to the container:\n"+
			"env: [{name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}]\n"+
			"volumeMounts: [{name: zaroz, mountPath: /zaroz, subPathExpr: $(POD_UID)/zaroz}]\n"+
			"volumes: [{name: zaroz, hostPath: {path: "+api.UnitsPath+", type: Directory}}]")
}

func noLabel(severity Severity) *Finding {
	return &Finding{
		Severity: severity, Code: "NoLabel",
		Message: "It has no label " + api.WorkloadLabel + ", so no Service and no allocation can lead to it.",
		Remedy:  "Put " + api.WorkloadLabel + ": NAME in the labels of the pod template, and the same on the Service.",
	}
}

func (f *Facts) hostPathFault() *Finding {
	const label = "pod-security.kubernetes.io/enforce"
	level := f.Namespace.Labels[label]
	if !slices.Contains([]string{"baseline", "restricted"}, level) {
		return nil
	}
	return problem("HostPathForbidden", "The namespace enforces the Pod Security level "+level+", which forbids the hostPath volume of a unit.",
		"Use another namespace, or have its owner lift that level for all of its pods:\n"+
			"kubectl label --overwrite namespace "+f.Namespace.Name+" "+label+"=privileged")
}
