package node

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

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
	// Replicated says that a ReplicaSet owns the pod, and so may pick it in a scale-down.
	Replicated bool `json:"replicated,omitempty"`
	// Replaced says that the pod is not meant to finish: its owner would start another.
	Replaced    bool   `json:"replaced,omitempty"`
	PrivateName string `json:"private_name,omitempty"`

	Container   string    `json:"container"`
	UserData    string    `json:"user_data,omitempty"`
	PublicPorts []lb.Port `json:"public_ports,omitempty"`
	Ports       []lb.Port `json:"ports,omitempty"`

	Gated  bool `json:"gated,omitempty"`
	Probed bool `json:"probed,omitempty"`
	// ProbePorts, IgnorePorts and QuietAfter say who is a player. Zero stands for the default.
	ProbePorts  []uint16      `json:"probe_ports,omitempty"`
	IgnorePorts []uint16      `json:"ignore_ports,omitempty"`
	QuietAfter  time.Duration `json:"quiet_after,omitempty"`

	HostNetwork bool         `json:"host_network,omitempty"`
	HostAddrs   []netip.Addr `json:"host_addrs,omitempty"`
	// Sandboxed says that the pod may have a network stack that the node's kernel cannot see into.
	Sandboxed bool `json:"sandboxed,omitempty"`

	// ContainerID is the container that ContainersReady speaks of.
	ContainerID     string `json:"container_id,omitempty"`
	ContainersReady bool   `json:"containers_ready,omitempty"`
	GateOpen        bool   `json:"gate_open,omitempty"`
	// Shield and DeletionCost are the values of that label and that annotation.
	Shield       string `json:"shield,omitempty"`
	DeletionCost string `json:"deletion_cost,omitempty"`
	// Broken says that another container has failed for good.
	Broken bool `json:"broken,omitempty"`
	// Leaving and DeletedAt are set once the pod is being deleted.
	DeletedAt time.Time       `json:"deleted_at,omitzero"`
	Leaving   api.DrainReason `json:"leaving,omitempty"`
	Ended     bool            `json:"ended,omitempty"`
	Gone      bool            `json:"gone,omitempty"`

	// Restored says that all this is from the checkpoint, and may be old or incomplete.
	Restored bool `json:"-"`
}

// sighting is one version of a pod on this node.
type sighting struct {
	pod
	unit      bool
	hostPorts []uint16
	bytes     int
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
	s.unit, s.bytes = true, p.Size()
	s.pod = pod{
		UID: p.UID, Namespace: p.Namespace, Name: p.Name, Labels: p.Labels,
		Unit:        types.UID(p.Annotations[api.UnitAnnotation]),
		Container:   containers[mounting].Name,
		HostNetwork: p.Spec.HostNetwork,
		Sandboxed:   p.Spec.RuntimeClassName != nil,
		Gated:       api.Gated(&p.Spec),

		Shield: p.Labels[api.ShieldLabel], DeletionCost: p.Annotations[corev1.PodDeletionCost],
	}
	if owner := metav1.GetControllerOf(p); owner != nil {
		s.Replicated = owner.Kind == "ReplicaSet" || owner.Kind == "ReplicationController"
		s.Replaced = p.Spec.RestartPolicy == corev1.RestartPolicyAlways && owner.Kind != "Node" // which owns a static pod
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
	for _, probe := range []*corev1.Probe{c.StartupProbe, c.ReadinessProbe, c.LivenessProbe} {
		if port := probePort(probe, c); port != 0 && !slices.Contains(p.ProbePorts, port) {
			p.ProbePorts = append(p.ProbePorts, port)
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
	dead := api.DeadSidecar(p, s.Container)
	s.Broken = dead != nil && dead.State.Terminated.ExitCode != 0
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
		// The timestamp is the end of the grace period.
		s.DeletedAt = p.DeletionTimestamp.Add(-time.Duration(ptr.Deref(p.DeletionGracePeriodSeconds, 0)) * time.Second).UTC()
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
	if s.faults[api.IgnorePortsAnnotation] != nil {
		p.IgnorePorts = before.IgnorePorts
	}
	if s.faults[api.QuietAfterAnnotation] != nil {
		p.QuietAfter = before.QuietAfter
	}
	p.Container = cmp.Or(before.Container, p.Container)
	p.ContainerID = s.containerIDs[p.Container]
	return p
}
