package record

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
)

// A pod with the CSI volume needs no privilege, so its spec is not trusted. These limits keep it from using up the
// node's public ports, the datapath's maps, the room for checkpoints and the agent's time. docs/csi.md states them.
const (
	maxContainers = 32
	maxPorts      = 32
	maxLabelBytes = 16 << 10
	// maxValueBytes cuts the annotations that are stored as they are. No value that Zaroz writes is as long.
	maxValueBytes = 256
)

// labelsField stands for the labels among the keys of PodInfo.Errors.
const labelsField = "metadata.labels"

// csiRefusal says why a pod with the CSI volume can never be a unit, or returns "". It reads only what cannot change.
func csiRefusal(spec *corev1.PodSpec, containers []corev1.Container, mounts []api.UnitMount) string {
	var volumes, ports int
	for _, v := range spec.Volumes {
		if api.IsCSIVolume(v) {
			volumes++
		}
	}
	for _, c := range containers {
		ports += len(c.Ports)
	}
	partial := slices.IndexFunc(mounts, func(m api.UnitMount) bool { return m.CSI && m.SubPath+m.SubPathExpr != "" })
	switch {
	case volumes > 1:
		return fmt.Sprintf("the pod has %d volumes of the driver %s: keep one, which any number of containers can mount", volumes, api.CSIDriver)
	case partial >= 0:
		return fmt.Sprintf("container %s mounts the CSI volume with a subPath or subPathExpr: remove that, since the volume is the pod's own directory", mounts[partial].Container)
	case len(containers) > maxContainers:
		return fmt.Sprintf("the pod has %d containers, and the limit with the CSI volume is %d", len(containers), maxContainers)
	case ports > maxPorts:
		return fmt.Sprintf("the pod declares %d ports, and the limit with the CSI volume is %d: declare only those that are public or that a Service names", ports, maxPorts)
	}
	return ""
}

// limit holds what can change in a running pod to the limits.
func (info *PodInfo) limit() {
	if n := len(info.PublicPorts); n > api.MaxPublicPorts {
		info.PublicPorts, info.Errors[api.PublicPortsAnnotation] = nil, fmt.Errorf("it names %d ports, and the limit with the CSI volume is %d", n, api.MaxPublicPorts)
	}
	if info.Errors[labelsField] = checkLabels(info.Labels); info.Errors[labelsField] != nil {
		info.Labels = nil
	}
	info.Unit, info.MatchID, info.DeletionCost = cut(info.Unit), cut(info.MatchID), cut(info.DeletionCost)
}

func checkLabels(labels map[string]string) error {
	var size int
	for key, value := range labels {
		size += len(key) + len(value)
	}
	if size > maxLabelBytes {
		return fmt.Errorf("the labels have %d bytes, and the limit with the CSI volume is %d", size, maxLabelBytes)
	}
	return nil
}

// CheckUnitLabels says why the labels of the unit's Unit are ignored, or returns nil.
func (r *Record) CheckUnitLabels(object *api.Unit) error {
	if !r.Pod.CSI || r.Pod.Unit == "" {
		return nil
	}
	return checkLabels(object.Labels)
}

func cut[T ~string](value T) T {
	return T(strings.Clone(string(value[:min(len(value), maxValueBytes)])))
}
