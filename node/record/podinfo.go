package record

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/lb"
	"zaroz.dev/zaroz/node/kubenet"
	"zaroz.dev/zaroz/node/ports"
)

// PodInfo is one version of a pod on this node. Only Claims is set for a pod that is no unit.
type PodInfo struct {
	Pod
	IsUnit bool
	// Claims are the pod's hostPorts.
	Claims []ports.Claim
	// Bytes is the size of the pod's object.
	Bytes int
	// Errors has an entry for each annotation, which says why it could not be read or is nil.
	Errors map[string]error
	// PassthroughErr says what in the pod cannot work with passthrough.
	PassthroughErr error
	// containerIDs is what the pod's status gives, by the containers' names.
	containerIDs map[string]string
}

// ParsePod reads a pod. domain is the cluster's DNS domain.
func ParsePod(p *corev1.Pod, domain string) *PodInfo {
	info := &PodInfo{}
	containers := slices.Concat(p.Spec.Containers, p.Spec.InitContainers)
	info.Claims = hostPortClaims(p, containers)
	mounts := api.UnitMounts(&p.Spec)
	if len(mounts) == 0 {
		return info
	}
	// If only a sidecar or an init container mounts it, that signals for the pod's first container.
	mounting := max(0, slices.IndexFunc(p.Spec.Containers, func(c corev1.Container) bool { return c.Name == mounts[0].Container }))
	info.IsUnit, info.Bytes = true, p.Size()
	csi := slices.ContainsFunc(mounts, func(m api.UnitMount) bool { return m.CSI })
	if csi {
		if refusal := csiRefusal(&p.Spec, containers, mounts); refusal != "" {
			info.Pod = Pod{UID: p.UID, Namespace: p.Namespace, Name: p.Name, CSI: true, Refusal: refusal}
			info.readStatus(&corev1.Pod{ObjectMeta: p.ObjectMeta, Status: corev1.PodStatus{Phase: p.Status.Phase}})
			return info
		}
	}
	info.Pod = Pod{
		UID: p.UID, Namespace: p.Namespace, Name: p.Name, Labels: p.Labels, CSI: csi,
		Unit:        types.UID(p.Annotations[api.UnitAnnotation]),
		Container:   containers[mounting].Name,
		HostNetwork: p.Spec.HostNetwork,
		Sandboxed:   p.Spec.RuntimeClassName != nil,
		Gated:       api.Gated(&p.Spec),

		Shield: p.Labels[api.ShieldLabel], DeletionCost: p.Annotations[corev1.PodDeletionCost], MatchID: p.Annotations[api.AllocationKey],
		FollowShield: p.Annotations[api.FollowShieldAnnotation],
	}
	// The agent sets this label itself, and a match must not change unit.json.
	if _, marked := p.Labels[api.AllocationKey]; marked {
		info.Labels = maps.Clone(p.Labels)
		delete(info.Labels, api.AllocationKey)
	}
	if owner := metav1.GetControllerOf(p); owner != nil {
		info.InReplicaSet = owner.Kind == "ReplicaSet" || owner.Kind == "ReplicationController"
		info.OwnerReplaces = p.Spec.RestartPolicy == corev1.RestartPolicyAlways && owner.Kind != "Node" // A Node owns a static pod.
		if info.InReplicaSet || owner.Kind == "StatefulSet" || owner.Kind == "Job" {
			info.HostVolumes, info.LocalVolumes = hostVolumes(p), p.Annotations[LocalVolumesAnnotation]
		}
	}
	if p.Spec.Hostname != "" && p.Spec.Subdomain != "" {
		info.PrivateName = strings.Join([]string{p.Spec.Hostname, p.Spec.Subdomain, p.Namespace, "svc", domain}, ".")
	}
	for _, c := range containers {
		info.readContainer(c)
	}
	info.readAnnotations(p.Annotations, containers)
	if csi {
		info.limit()
	}
	info.readPortPolicy(p, containers)
	info.readStatus(p)
	return info
}

func hostVolumes(p *corev1.Pod) string {
	var names []string
	for _, v := range p.Spec.Volumes {
		if v.HostPath != nil && api.IsUnitsVolume(v) {
			names = append(names, v.Name)
		}
	}
	return strings.Join(names, ",")
}

func (p *Pod) readContainer(c corev1.Container) {
	p.Probed = p.Probed || c.ReadinessProbe != nil || c.StartupProbe != nil
	for _, probe := range []*corev1.Probe{c.StartupProbe, c.ReadinessProbe, c.LivenessProbe} {
		if port := probePort(probe, c); port != 0 && !slices.Contains(p.ProbePorts, port) {
			p.ProbePorts = append(p.ProbePorts, port)
		}
	}
	for _, port := range c.Ports {
		if protocol, ok := kubenet.Protocols[port.Protocol]; ok && port.Name != "" {
			p.Ports = append(p.Ports, lb.Port{Name: port.Name, Protocol: protocol, Number: uint16(port.ContainerPort)})
		}
	}
}

func (info *PodInfo) readStatus(p *corev1.Pod) {
	info.ContainersReady, info.GateOpen = api.Holds(p, corev1.ContainersReady), api.Holds(p, api.ReadyGate)
	info.Ended = api.Finished(p)
	info.SaidShutdown = strings.HasPrefix(p.Annotations[ShutdownAnnotation], string(p.UID)+" ")
	dead := api.DeadSidecar(p, info.Container)
	info.SidecarFailed = dead != nil && dead.State.Terminated.ExitCode != 0
	info.containerIDs = map[string]string{}
	for _, c := range slices.Concat(p.Status.ContainerStatuses, p.Status.InitContainerStatuses) {
		_, info.containerIDs[c.Name], _ = strings.Cut(c.ContainerID, "://")
	}
	if info.HostNetwork {
		for _, ip := range p.Status.PodIPs {
			info.HostAddrs = append(info.HostAddrs, kubenet.Addrs(ip.IP)...)
		}
	}
	if p.DeletionTimestamp != nil {
		info.Terminating = api.DrainDestroy
		// The timestamp is the end of the grace period.
		info.DeletedAt = p.DeletionTimestamp.Add(-time.Duration(ptr.Deref(p.DeletionGracePeriodSeconds, 0)) * time.Second).UTC()
		if api.Holds(p, corev1.DisruptionTarget) {
			info.Terminating = api.DrainReplace
		}
	}
}

// Update returns the new state of a pod, given the one before. An annotation that cannot be read keeps its old
// value, and a unit never moves to another container or port policy.
func (info *PodInfo) Update(before Pod) Pod {
	p := info.Pod
	if info.Errors[labelsField] != nil {
		p.Labels = before.Labels
	}
	if info.Errors[api.UserDataAnnotation] != nil {
		p.UserData = before.UserData
	}
	if info.Errors[api.PublicPortsAnnotation] != nil {
		p.PublicPorts = before.PublicPorts
	}
	if info.Errors[api.IgnorePortsAnnotation] != nil {
		p.IgnorePorts = before.IgnorePorts
	}
	if info.Errors[api.QuietAfterAnnotation] != nil {
		p.QuietAfter = before.QuietAfter
	}
	if info.Errors[api.ActivityAnnotation] != nil {
		p.ByTraffic = before.ByTraffic
	}
	if info.Errors[api.ReleaseAfterAnnotation] != nil {
		p.ReleaseAfter = before.ReleaseAfter
	}
	if info.Errors[api.NoShowTimeoutAnnotation] != nil {
		p.NoShowTimeout = before.NoShowTimeout
	}
	p.PortPolicy = cmp.Or(before.PortPolicy, p.PortPolicy)
	p.Container = cmp.Or(before.Container, p.Container)
	p.ContainerID = info.containerIDs[p.Container]
	return p
}
