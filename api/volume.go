package api

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// IsUnitsVolume reports whether a volume brings a unit its directory, as a hostPath or through CSI.
func IsUnitsVolume(v corev1.Volume) bool {
	return v.HostPath != nil && path.Clean(v.HostPath.Path) == UnitsPath || IsCSIVolume(v)
}

// IsCSIVolume reports whether a volume is one of Zaroz's driver.
func IsCSIVolume(v corev1.Volume) bool { return v.CSI != nil && v.CSI.Driver == CSIDriver }

// UnitMount is a mount that makes a pod a unit.
//
// +kubebuilder:object:generate=false
type UnitMount struct {
	corev1.VolumeMount
	Container string
	CSI       bool
}

// UnitMounts returns a pod's mounts of such volumes, with those of init containers last.
func UnitMounts(pod *corev1.PodSpec) (mounts []UnitMount) {
	isCSI := map[string]bool{}
	for _, v := range pod.Volumes {
		if IsUnitsVolume(v) {
			isCSI[v.Name] = IsCSIVolume(v)
		}
	}
	for _, c := range slices.Concat(pod.Containers, pod.InitContainers) {
		for _, m := range c.VolumeMounts {
			if csi, ours := isCSI[m.Name]; ours {
				mounts = append(mounts, UnitMount{m, c.Name, csi})
			}
		}
	}
	return mounts
}

// MountsUnits reports whether a container of the pod has a mount that makes the pod a unit.
func MountsUnits(pod *corev1.PodSpec, c corev1.Container) bool {
	return slices.ContainsFunc(UnitMounts(pod), func(m UnitMount) bool { return m.Container == c.Name })
}

// AllowsUnits reports whether the pods of a namespace, which may be nil, can have the CSI volume.
func AllowsUnits(namespace *corev1.Namespace) bool {
	return namespace != nil && strings.EqualFold(namespace.Labels[UnitsLabel], "allowed")
}

// AllowUnits returns the command that makes AllowsUnits true.
func AllowUnits(namespace string) string {
	return "kubectl label --overwrite namespace " + namespace + " " + UnitsLabel + "=allowed"
}

// VolumeRefusedEvent is the reason of the Events that say why a pod does not get the CSI volume.
const VolumeRefusedEvent = "VolumeRefused"

// InstallCSI says how to turn the driver on.
const InstallCSI = "install Zaroz from zaroz-csi.yaml, or with the chart's csi.enabled=true"
