package record

import (
	"net/netip"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/lb"
)

// Pod is what the agent keeps of a unit's pod.
type Pod struct {
	UID       types.UID         `json:"uid"`
	Namespace string            `json:"namespace"`
	Name      string            `json:"name"`
	Labels    map[string]string `json:"labels,omitempty"`
	// Unit is the Unit object that owns the pod. It is empty unless the pod is a Workload's.
	Unit types.UID `json:"unit,omitempty"`
	// InReplicaSet is set if a ReplicaSet owns the pod, and so may pick it in a scale-down.
	InReplicaSet bool `json:"replicated,omitempty"`
	// OwnerReplaces is set if the pod is not meant to finish, so that its owner would start another.
	OwnerReplaces bool   `json:"replaced,omitempty"`
	PrivateName   string `json:"private_name,omitempty"`

	// CSI is set if the pod has its directory through the CSI volume. Refusal then says why it can never be a unit,
	// or is empty. Of a pod that is refused, little more than the name is known.
	CSI     bool   `json:"csi,omitempty"`
	Refusal string `json:"-"`

	// Container is the name of the container that runs the unit's program.
	Container   string    `json:"container"`
	UserData    string    `json:"user_data,omitempty"`
	PublicPorts []lb.Port `json:"public_ports,omitempty"`
	Ports       []lb.Port `json:"ports,omitempty"`
	// HostPorts holds, by name, the hostPorts that can serve as public ports.
	HostPorts map[string]uint16 `json:"host_ports,omitempty"`
	// PortPolicy is empty only in a checkpoint of the first release. Under passthrough the public numbers must differ
	// from OtherPorts, the pod's declared ports that are not public.
	PortPolicy api.PortPolicy `json:"port_policy,omitempty"`
	OtherPorts []uint16       `json:"other_ports,omitempty"`

	// Gated is set if the pod has our readiness gate, and Probed if it has a readiness or startup probe.
	Gated  bool `json:"gated,omitempty"`
	Probed bool `json:"probed,omitempty"`
	// ProbePorts, IgnorePorts and QuietAfter say who is a player. Zero stands for the default.
	ProbePorts  []uint16      `json:"probe_ports,omitempty"`
	IgnorePorts []uint16      `json:"ignore_ports,omitempty"`
	QuietAfter  time.Duration `json:"quiet_after,omitempty"`
	// ByTraffic is set if the pod asks for its players to decide whether it is idle or busy.
	ByTraffic bool `json:"by_traffic,omitempty"`

	// ReleaseAfter and NoShowTimeout say when the node ends a match. Nil stands for never.
	ReleaseAfter  *time.Duration `json:"release_after,omitempty"`
	NoShowTimeout *time.Duration `json:"no_show_timeout,omitempty"`

	HostNetwork bool         `json:"host_network,omitempty"`
	HostAddrs   []netip.Addr `json:"host_addrs,omitempty"`
	// Sandboxed is set if the pod may have a network stack that the node's kernel cannot see into.
	Sandboxed bool `json:"sandboxed,omitempty"`

	// ContainerID is the container that the pod's status, and so ContainersReady, is about.
	ContainerID     string `json:"container_id,omitempty"`
	ContainersReady bool   `json:"containers_ready,omitempty"`
	GateOpen        bool   `json:"gate_open,omitempty"`
	// Shield and DeletionCost are the values of that label and that annotation.
	Shield       string `json:"shield,omitempty"`
	DeletionCost string `json:"deletion_cost,omitempty"`
	// HostVolumes lists the units' hostPath volumes of a pod that cluster-autoscaler could otherwise move, with commas.
	// LocalVolumes is the value of LocalVolumesAnnotation.
	HostVolumes  string `json:"-"`
	LocalVolumes string `json:"-"`
	// FollowShield is the value of the annotation api.FollowShieldAnnotation.
	FollowShield string `json:"-"`
	// MatchID is the value of the annotation api.AllocationKey.
	MatchID string `json:"match_id,omitempty"`
	// SidecarFailed is set if another container has failed and will not be restarted.
	SidecarFailed bool `json:"broken,omitempty"`
	// DeletedAt and Terminating, the reason for its drain, are set once the pod is being deleted.
	DeletedAt   time.Time       `json:"deleted_at,omitzero"`
	Terminating api.DrainReason `json:"leaving,omitempty"`
	// Ended is set once the pod has succeeded or failed, and Gone once its object no longer exists.
	Ended bool `json:"ended,omitempty"`
	Gone  bool `json:"gone,omitempty"`
	// SaidShutdown is set if the pod has the ShutdownAnnotation.
	SaidShutdown bool `json:"-"`

	// Restored is set while all this comes from the checkpoint, and so may be old or incomplete.
	Restored bool `json:"-"`
}

// HasUnit reports whether object is this pod's Unit, and not nil or one that only shares its name.
func (p *Pod) HasUnit(object *api.Unit) bool {
	if object == nil {
		return false
	}
	if p.Unit != "" {
		return object.UID == p.Unit
	}
	owner := metav1.GetControllerOf(object)
	return owner != nil && owner.UID == p.UID
}

// ShutdownAnnotation holds the UID of a pod that said shutdown, and when it was last marked as Succeeded. The kubelet
// acts at once on a changed annotation, but not on a changed phase alone. It may also overwrite the phase with an older
// one, and the annotation then says that the pod has to be marked again.
const ShutdownAnnotation = "zaroz.dev/shutdown"

// LocalVolumesAnnotation lists the local volumes of a pod that are no reason for cluster-autoscaler to keep its node.
const LocalVolumesAnnotation = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
