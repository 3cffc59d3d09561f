package node

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/lb"
)

// pod is what the agent keeps of a unit's pod.
type pod struct {
	UID       types.UID         `json:"uid"`
	Namespace string            `json:"namespace"`
	Name      string            `json:"name"`
	Labels    map[string]string `json:"labels,omitempty"`
	// Unit is the Unit object that owns the pod. A pod of origin pod has none.
	Unit types.UID `json:"unit,omitempty"`
	// Replicated says that a ReplicaSet owns the pod, which would leave it lying around once finished.
	Replicated  bool   `json:"replicated,omitempty"`
	PrivateName string `json:"private_name,omitempty"`

	Container   string    `json:"container"`
	UserData    string    `json:"user_data,omitempty"`
	PublicPorts []lb.Port `json:"public_ports,omitempty"`
	Ports       []lb.Port `json:"ports,omitempty"`

	Gated  bool `json:"gated,omitempty"`
	Probed bool `json:"probed,omitempty"`
	// Dials holds the period, in seconds, of each probe that opens a TCP connection to the pod.
	Dials       []int32      `json:"dials,omitempty"`
	HostNetwork bool         `json:"host_network,omitempty"`
	HostAddrs   []netip.Addr `json:"host_addrs,omitempty"`
	// Sandboxed says that the pod may have a network stack that the node's kernel cannot see into.
	Sandboxed bool `json:"sandboxed,omitempty"`

	// ContainerID is the container that ContainersReady speaks of.
	ContainerID     string `json:"container_id,omitempty"`
	ContainersReady bool   `json:"containers_ready,omitempty"`
	GateOpen        bool   `json:"gate_open,omitempty"`
	// Leaving is set once the pod is being deleted.
	Leaving api.DrainReason `json:"leaving,omitempty"`
	Ended   bool            `json:"ended,omitempty"`
	Gone    bool            `json:"gone,omitempty"`
}

// sighting is one version of a pod on this node.
type sighting struct {
	pod
	unit      bool
	hostPorts []uint16
	// containerIDs is what the pod's status gives, by the containers' names.
	containerIDs map[string]string
	// faults says, by annotation, why it could not be read.
	faults map[string]error
}

// sight reads a pod. domain is the cluster's DNS domain.
func sight(p *corev1.Pod, domain string) *sighting {
	s := &sighting{}
	containers := slices.Concat(p.Spec.Containers, p.Spec.InitContainers)
	for _, c := range containers {
		for _, port := range c.Ports {
			if port.HostPort != 0 {
				s.hostPorts = append(s.hostPorts, uint16(port.HostPort))
			}
		}
	}
	mounting := slices.IndexFunc(containers, func(c corev1.Container) bool { return api.MountsUnits(&p.Spec, c) })
	if mounting < 0 {
		return s
	}
	if mounting >= len(p.Spec.Containers) {
		mounting = 0 // only a sidecar or an init container signals, for the pod's first container
	}
	s.unit = true
	s.pod = pod{
		UID: p.UID, Namespace: p.Namespace, Name: p.Name, Labels: p.Labels,
		Unit:        types.UID(p.Annotations[api.UnitAnnotation]),
		Container:   containers[mounting].Name,
		HostNetwork: p.Spec.HostNetwork,
		Sandboxed:   p.Spec.RuntimeClassName != nil,
		Gated:       api.Gated(&p.Spec),
	}
	if owner := metav1.GetControllerOf(p); owner != nil {
		s.Replicated = owner.Kind == "ReplicaSet" || owner.Kind == "ReplicationController"
	}
	if p.Spec.Hostname != "" && p.Spec.Subdomain != "" {
		s.PrivateName = strings.Join([]string{p.Spec.Hostname, p.Spec.Subdomain, p.Namespace, "svc", domain}, ".")
	}
	for _, c := range containers {
		s.readContainer(c)
	}
	s.readAnnotations(p.Annotations, containers)
	s.readStatus(p)
	return s
}

func (p *pod) readContainer(c corev1.Container) {
	p.Probed = p.Probed || c.ReadinessProbe != nil || c.StartupProbe != nil
	for _, probe := range []*corev1.Probe{c.ReadinessProbe, c.LivenessProbe} {
		if probe != nil && probe.Exec == nil {
			p.Dials = append(p.Dials, max(1, probe.PeriodSeconds))
		}
	}
	for _, port := range c.Ports {
		if protocol, ok := protocols[port.Protocol]; ok && port.Name != "" {
			p.Ports = append(p.Ports, lb.Port{Name: port.Name, Protocol: protocol, Number: uint16(port.ContainerPort)})
		}
	}
}

func (s *sighting) readStatus(p *corev1.Pod) {
	s.ContainersReady, s.GateOpen = api.Holds(p, corev1.ContainersReady), api.Holds(p, api.ReadyGate)
	s.Ended = api.Finished(p)
	s.containerIDs = map[string]string{}
	for _, c := range slices.Concat(p.Status.ContainerStatuses, p.Status.InitContainerStatuses) {
		_, s.containerIDs[c.Name], _ = strings.Cut(c.ContainerID, "://")
	}
	if s.HostNetwork {
		for _, ip := range p.Status.PodIPs {
			s.HostAddrs = append(s.HostAddrs, parseAddrs(ip.IP)...)
		}
	}
	if p.DeletionTimestamp != nil {
		s.Leaving = api.DrainDestroy
		if api.Holds(p, corev1.DisruptionTarget) {
			s.Leaving = api.DrainReplace
		}
	}
}

// over returns the pod as it now stands, given how it stood before. An annotation that cannot be read
// changes nothing, and a unit never moves to another container.
func (s *sighting) over(before pod) pod {
	p := s.pod
	if s.faults[api.UserDataAnnotation] != nil {
		p.UserData = before.UserData
	}
	if s.faults[api.PublicPortsAnnotation] != nil {
		p.PublicPorts = before.PublicPorts
	}
	p.Container = cmp.Or(before.Container, p.Container)
	p.ContainerID = s.containerIDs[p.Container]
	return p
}
