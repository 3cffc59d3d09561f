package workload

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/plan"
)

const (
	unitVolume = "zaroz"
	unitPath   = "/zaroz"
)

// mountUnit gives the unit's container its /zaroz. The template may already mount the volume in any container, or be
// pasted from a Deployment that has the whole setup. Each such mount is completed, and none is added twice.
// The volume is the CSI one if csi is set, or if the template has that.
func mountUnit(pod *corev1.Pod, csi bool) {
	spec := &pod.Spec
	name := unitVolume
	for _, v := range spec.Volumes {
		if api.IsUnitsVolume(v) {
			name, csi = v.Name, csi || api.IsCSIVolume(v)
		}
	}
	source := corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: api.UnitsPath, Type: new(corev1.HostPathDirectory)}}
	if csi {
		source = corev1.VolumeSource{CSI: &corev1.CSIVolumeSource{Driver: api.CSIDriver}}
	}
	setVolume(spec, name, source)
	mounts := func(c corev1.Container) bool {
		return slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == name })
	}

	named := func(name string) int {
		return slices.IndexFunc(spec.Containers, func(c corev1.Container) bool { return c.Name == name })
	}
	signaller := named(pod.Annotations[api.ContainerAnnotation])
	server := signaller
	if signaller < 0 {
		// The first container may be a wrapper that signals, or a log shipper that happens to be listed first.
		signaller = max(0, slices.IndexFunc(spec.Containers, mounts))
		if server = named(plan.PublicContainer(pod)); server < 0 {
			server = signaller
		}
	}
	for _, i := range []int{signaller, server} {
		c := &spec.Containers[i]
		if !mounts(*c) {
			c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: unitPath})
		}
	}
	// A unit runs once. A program that restarted in place would find a match that is over.
	unit := &spec.Containers[server]
	unit.RestartPolicy, unit.RestartPolicyRules = nil, nil
	pod.Annotations[api.ContainerAnnotation] = unit.Name
	if signaller != server {
		pod.Annotations[api.FirstContainerAnnotation] = spec.Containers[signaller].Name
	}
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			if mounts(containers[i]) {
				restrictMounts(&containers[i], name, csi)
			}
		}
	}
}

// restrictMounts limits a container's mounts of the volume to the directory of its own pod. The CSI volume is
// that directory. POD_UID is set with it too, so that a label on the namespace changes nothing that a program sees.
func restrictMounts(c *corev1.Container, volume string, csi bool) {
	subPath := "$(POD_UID)/zaroz"
	if csi {
		subPath = ""
	}
	for i, m := range c.VolumeMounts {
		if m.Name == volume {
			c.VolumeMounts[i].SubPath, c.VolumeMounts[i].SubPathExpr = "", subPath
		}
	}
	uid := corev1.EnvVar{Name: "POD_UID", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.uid"}}}
	// POD_UID goes first, because a variable can refer only to earlier ones.
	c.Env = slices.Insert(slices.DeleteFunc(c.Env, func(e corev1.EnvVar) bool { return e.Name == uid.Name }), 0, uid)
}
