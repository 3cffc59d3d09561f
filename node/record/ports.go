package record

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/lb"
	"zaroz.dev/zaroz/node/ports"
)

// PublicPort is a container port and the node's port that leads to it.
type PublicPort struct {
	lb.Port
	NodePort uint16 `json:"node_port"`
	// Displaced says that NodePort now belongs to a hostPort or a Service, and that the unit could not move.
	Displaced bool `json:"displaced,omitempty"`
}

// hostPortClaims returns the node's ports that a pod has as hostPorts. A hostNetwork pod has each of its ports so.
func hostPortClaims(p *corev1.Pod, containers []corev1.Container) (claims []ports.Claim) {
	for _, c := range containers {
		for _, port := range c.Ports {
			if port.HostPort != 0 && !api.Finished(p) {
				claims = append(claims, ports.Claim{Protocol: string(port.Protocol), Number: uint16(port.HostPort)})
			}
		}
	}
	return claims
}

// readPortPolicy needs the public ports to have been read.
func (info *PodInfo) readPortPolicy(p *corev1.Pod, containers []corev1.Container) {
	info.PortPolicy, info.Errors[api.PortPolicyAnnotation] = api.ParsePortPolicy(p.Annotations[api.PortPolicyAnnotation])
	info.HostPorts = api.HostPorts(&p.Spec)
	if !info.passthrough() {
		return
	}
	for _, c := range containers {
		for _, port := range c.Ports {
			public := slices.ContainsFunc(info.PublicPorts, func(p lb.Port) bool { return p.Name == port.Name && p.Number == uint16(port.ContainerPort) })
			switch {
			case !public:
				info.OtherPorts = append(info.OtherPorts, uint16(port.ContainerPort))
			case info.HostPorts[port.Name] != 0 && port.HostPort != port.ContainerPort:
				info.PassthroughErr = errors.Join(info.PassthroughErr, fmt.Errorf(
					"the program is told to listen on %d for the port %s, but that hostPort leads to %d: make the two equal, or remove the hostPort",
					port.HostPort, port.Name, port.ContainerPort))
			}
		}
	}
	for _, port := range api.PassthroughPorts(p) {
		for _, c := range containers {
			if slices.ContainsFunc([]*corev1.Probe{c.StartupProbe, c.ReadinessProbe, c.LivenessProbe}, func(probe *corev1.Probe) bool {
				target := probeTarget(probe)
				return target == intstr.FromString(port.Name) || target == intstr.FromInt32(port.ContainerPort) && port.Protocol == corev1.ProtocolTCP
			}) {
				info.PassthroughErr = errors.Join(info.PassthroughErr, fmt.Errorf(
					"a probe of container %s connects to %d, but the program listens on the public number of the port %s: probe another port, or use an exec probe",
					c.Name, port.ContainerPort, port.Name))
			}
		}
	}
}

func (p *Pod) passthrough() bool { return p.PortPolicy == api.PortsPassthrough }

// PortRequest returns the public ports that the unit wants, with the numbers that it has.
func (r *Record) PortRequest() ports.Request {
	request := ports.Request{Passthrough: r.Pod.passthrough()}
	if r.Pod.passthrough() {
		request.Avoid = slices.Concat(r.Pod.OtherPorts, r.Pod.ProbePorts, r.Pod.IgnorePorts)
	}
	for _, p := range r.Pod.PublicPorts {
		port := ports.Port{Name: p.Name, Protocol: p.Protocol.String(), Container: p.Number, HostPort: r.Pod.HostPorts[p.Name]}
		if i := slices.IndexFunc(r.Public, func(has PublicPort) bool { return has.Port == p }); i >= 0 {
			port.Public = r.Public[i].NodePort
		}
		request.Ports = append(request.Ports, port)
	}
	return request
}

// PublicPorts returns the ports of a result for the record's PortRequest, as the record stores them.
func (r *Record) PublicPorts(result ports.Result) (public []PublicPort) {
	for _, p := range result.Ports {
		public = append(public, PublicPort{Port: r.Pod.publicPort(p.Name), NodePort: p.Public, Displaced: p.Displaced})
	}
	return public
}

// RestorePorts takes the numbers that the Unit's status shows for this pod, in place of a checkpoint.
func (r *Record) RestorePorts(endpoints []api.PublicEndpoint) {
	r.Public = nil
	for _, e := range endpoints {
		if port := r.Pod.publicPort(e.Name); port.Name != "" {
			r.Public = append(r.Public, PublicPort{Port: port, NodePort: uint16(e.Port)})
		}
	}
}

// publicPort returns the zero Port if no public port has the name.
func (p *Pod) publicPort(name string) lb.Port {
	if i := slices.IndexFunc(p.PublicPorts, func(port lb.Port) bool { return port.Name == name }); i >= 0 {
		return p.PublicPorts[i]
	}
	return lb.Port{}
}

// onHostPort reports whether a port is published under its own hostPort.
func (r *Record) onHostPort(p PublicPort) bool { return r.Pod.HostPorts[p.Name] == p.NodePort }

// listensOn returns the number on which the program listens behind a public port.
func (r *Record) listensOn(p PublicPort) uint16 {
	if r.Pod.passthrough() && !r.onHostPort(p) {
		return p.NodePort
	}
	return p.Number
}

// forwardedPorts returns the public ports that the datapath serves. A pod's own hostPort is among them, since the CNI
// would forward it too, but would not make it the source of the unit's UDP.
func (r *Record) forwardedPorts() (forwarded []lb.PublicPort) {
	for _, p := range r.Public {
		if !p.Displaced && (!r.onHostPort(p) || !r.Pod.HostNetwork) {
			forwarded = append(forwarded, lb.PublicPort{Protocol: p.Protocol, NodePort: p.NodePort, Port: r.listensOn(p)})
		}
	}
	return forwarded
}

// servicePorts returns the named ports that a Service can lead to. Other nodes would not know a passthrough port's number.
func (r *Record) servicePorts() []lb.Port {
	if !r.Pod.passthrough() {
		return r.Pod.Ports
	}
	return slices.DeleteFunc(slices.Clone(r.Pod.Ports), func(p lb.Port) bool {
		return r.Pod.HostPorts[p.Name] == 0 && slices.Contains(r.Pod.PublicPorts, p)
	})
}

// IgnoredPorts returns the numbers, as the program listens on them, whose clients are no players.
func (r *Record) IgnoredPorts() []uint16 {
	ignored := slices.Clone(r.Pod.IgnorePorts)
	for _, p := range r.Public {
		if number := r.listensOn(p); slices.Contains(r.Pod.IgnorePorts, p.Number) && !slices.Contains(ignored, number) {
			ignored = append(ignored, number)
		}
	}
	return ignored
}

// endpoints returns the public endpoints. A displaced one leads to somebody else, and so is listed only for the
// program, which may have to listen on it.
func (r *Record) endpoints(host string, withDisplaced bool) (list []api.PublicEndpoint) {
	for _, p := range r.Public {
		if withDisplaced || !p.Displaced {
			list = append(list, api.PublicEndpoint{Name: p.Name, Protocol: corev1.Protocol(p.Protocol.String()), Host: host, Port: int32(p.NodePort)})
		}
	}
	return list
}
