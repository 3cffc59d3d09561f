package api

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// PortPolicy says on which number a program listens behind a public port.
//
// +kubebuilder:validation:Enum=mapped;passthrough
type PortPolicy string

// The port policies.
const (
	PortsMapped      PortPolicy = "mapped"      // on the container port
	PortsPassthrough PortPolicy = "passthrough" // on the public number itself
)

// ParsePortPolicy reads a policy that somebody has typed. Blank text, and text that it refuses, give PortsMapped.
func ParsePortPolicy(text string) (PortPolicy, error) {
	return ParseEither(text, PortsMapped, PortsPassthrough)
}

// HostPorts returns, by the port's name, each hostPort that leads to the pod from every address of its node. The kubelet
// has only those of regular containers forwarded, and not those of sidecars.
func HostPorts(pod *corev1.PodSpec) (byName map[string]uint16) {
	for i, c := range slices.Concat(pod.Containers, pod.InitContainers) {
		for _, p := range c.Ports {
			forwarded := i < len(pod.Containers) && (p.HostIP == "" || p.HostIP == "0.0.0.0")
			if p.Name != "" && p.HostPort != 0 && (forwarded || pod.HostNetwork) {
				if byName == nil {
					byName = map[string]uint16{}
				}
				byName[p.Name] = uint16(p.HostPort)
			}
		}
	}
	return byName
}

// PassthroughPorts returns the pod's ports whose declared number is only a stand-in, because the program listens on
// the public number.
func PassthroughPorts(pod *corev1.Pod) (ports []corev1.ContainerPort) {
	if policy, _ := ParsePortPolicy(pod.Annotations[PortPolicyAnnotation]); policy != PortsPassthrough {
		return nil
	}
	public, hostPorts := SplitNames(pod.Annotations[PublicPortsAnnotation]), HostPorts(&pod.Spec)
	for _, c := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		for _, p := range c.Ports {
			if hostPorts[p.Name] == 0 && slices.Contains(public, p.Name) {
				ports = append(ports, p)
			}
		}
	}
	return ports
}

// ServedPort returns the number on which a pod gets the traffic of a Service's port, or 0 if it gets none.
func ServedPort(port corev1.ServicePort, pod *corev1.Pod) int32 {
	if PassthroughTarget(port, pod) != "" {
		return 0
	}
	return TargetPort(port, &pod.Spec)
}

// PassthroughTarget returns the name of the passthrough port that a Service's port leads to, or "".
func PassthroughTarget(port corev1.ServicePort, pod *corev1.Pod) string {
	for _, p := range PassthroughPorts(pod) {
		if p.Protocol == port.Protocol && p.ContainerPort == TargetPort(port, &pod.Spec) {
			return p.Name
		}
	}
	return ""
}
