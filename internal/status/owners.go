package status

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"zaroz.dev/zaroz/api"
)

// podOwner is a Deployment, StatefulSet or Job.
type podOwner struct {
	kind, name string
	template   *corev1.PodTemplateSpec
	// empty is set if it has no pods, and short if it has fewer pods of this template than it wants.
	empty, short bool
}

func (f *Facts) podOwners() (podOwners []podOwner) {
	for _, d := range f.Deployments.Items {
		podOwners = append(podOwners, podOwner{"deployment", d.Name, &d.Spec.Template, d.Status.Replicas == 0, d.Status.UpdatedReplicas < ptr.Deref(d.Spec.Replicas, 1)})
	}
	for _, s := range f.StatefulSets.Items {
		podOwners = append(podOwners, podOwner{"statefulset", s.Name, &s.Spec.Template, s.Status.Replicas == 0, s.Status.Replicas < ptr.Deref(s.Spec.Replicas, 1)})
	}
	for _, j := range f.Jobs.Items {
		empty := j.Status.Active+j.Status.Succeeded+j.Status.Failed == 0
		podOwners = append(podOwners, podOwner{"job", j.Name, &j.Spec.Template, empty, empty && !ptr.Deref(j.Spec.Suspend, false)})
	}
	return podOwners
}

func (o *podOwner) workload() string { return o.template.Labels[api.WorkloadLabel] }

// explainOwner looks for mistakes in a pod template, which may never have become a pod.
func (f *Facts) explainOwner(r *Report, o *podOwner) {
	object := o.kind + "/" + o.name
	r.add(object, volumeFault(&o.template.Spec))
	if o.workload() == "" {
		r.add(object, noLabel())
	}
	if !o.short {
		return
	}
	if fault := f.hostPathFault(); fault != nil && mountsUnits(&o.template.Spec) {
		r.add(object, fault)
	} else if e := find(f.Warnings.Items, o.failedToCreate); e != nil {
		r.add(object, problem("PodsRefused", sentence("Its pods are refused", e.Message), "Correct the pod template, or the quota or policy that is named."))
	}
}

func (o *podOwner) failedToCreate(e *corev1.Event) bool {
	kind, name := strings.ToLower(e.InvolvedObject.Kind), e.InvolvedObject.Name
	if i := strings.LastIndexByte(name, '-'); kind == "replicaset" && i > 0 {
		kind, name = "deployment", name[:i]
	}
	return e.Reason == "FailedCreate" && kind == o.kind && name == o.name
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

func noLabel() *Finding {
	return problem("NoLabel", "It has no label "+api.WorkloadLabel+", so no Service and no allocation can lead to it.",
		"Put "+api.WorkloadLabel+": NAME in the labels of the pod template, and the same on the Service.")
}

func (f *Facts) hostPathFault() *Finding {
	const label = "pod-security.kubernetes.io/enforce"
	level := f.Namespace.Labels[label]
	if level != "baseline" && level != "restricted" {
		return nil
	}
	return problem("HostPathForbidden", "The namespace enforces the Pod Security level "+level+", which forbids the hostPath volume of a unit.",
		"Use another namespace, or have its owner lift that level for all of its pods:\n"+
			"kubectl label --overwrite namespace "+f.Namespace.Name+" "+label+"=privileged")
}
