package status

import (
	"slices"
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
	if fault := f.hostPathFault(); fault != nil && slices.ContainsFunc(api.UnitMounts(&o.template.Spec), func(m api.UnitMount) bool { return !m.CSI }) {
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
	return problem("NoVolume", "It is not a unit: no container mounts the hostPath "+api.UnitsPath+" or the CSI volume.",
		"Add these to the pod template, the first two to the container:\n"+
			"env: [{name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}]\n"+
			"volumeMounts: [{name: zaroz, mountPath: /zaroz, subPathExpr: $(POD_UID)/zaroz}]\n"+
			"volumes: [{name: zaroz, hostPath: {path: "+api.UnitsPath+", type: Directory}}]")
}

func noLabel() *Finding {
	return problem("NoLabel", "It has no label "+api.WorkloadLabel+", so no Service and no allocation can lead to it.",
		"Put "+api.WorkloadLabel+": NAME in the labels of the pod template, and the same on the Service.")
}

// workloadVolumeFault is hostPathFault for a Workload's pods, which have the CSI volume wherever they may.
func (f *Facts) workloadVolumeFault() *Finding {
	if api.AllowsUnits(&f.Namespace) {
		return nil
	}
	return f.hostPathFault()
}

// driverFault returns what Zaroz last said about a pod that waits for the CSI driver, or nil.
func (f *Facts) driverFault(pod *corev1.Pod) *Finding {
	e := find(f.Warnings.Items, func(e *corev1.Event) bool {
		return e.InvolvedObject.UID == pod.UID && e.Reason == api.VolumeRefusedEvent
	})
	if e == nil {
		return nil
	}
	return problem(api.VolumeRefusedEvent, "Its node does not give it the CSI volume.", sentence("The cause", e.Message))
}

func (f *Facts) hostPathFault() *Finding {
	const label = "pod-security.kubernetes.io/enforce"
	level := f.Namespace.Labels[label]
	if level != "baseline" && level != "restricted" {
		return nil
	}
	return problem("HostPathForbidden", "The namespace enforces the Pod Security level "+level+", which forbids the hostPath volume of a unit.",
		"Use the CSI volume: "+api.InstallCSI+", and run\n"+api.AllowUnits(f.Namespace.Name)+"\n"+
			"A Workload then does so by itself. Other pods need volumes: [{name: zaroz, csi: {driver: "+api.CSIDriver+"}}], and no subPathExpr.\n"+
			"Or lift that level for all of the namespace's pods:\n"+
			"kubectl label --overwrite namespace "+f.Namespace.Name+" "+label+"=privileged")
}
