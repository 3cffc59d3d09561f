package api

import (
	"fmt"
	"strings"
	"unicode"
)

// What users write on pods, Services, Nodes and namespaces.
const (
	// WorkloadLabel puts a pod in a workload, and has a Service balanced over that workload's units.
	WorkloadLabel = "zaroz.dev/workload"
	// UserDataAnnotation holds JSON for user-data.json. An allocation's or the Unit's data beats it.
	UserDataAnnotation = "zaroz.dev/user-data"
	// PublicPortsAnnotation names the container ports that each get a port of the node, comma-separated.
	PublicPortsAnnotation = "zaroz.dev/public-ports"
	// PortPolicyAnnotation holds a PortPolicy. A pod keeps the one that it started with.
	PortPolicyAnnotation = "zaroz.dev/port-policy"
	// PublicHostAnnotation is, on a Node, the DNS name or IP address in its units' public endpoints.
	PublicHostAnnotation = "zaroz.dev/public-host"
	// ContainerAnnotation names the container that is the unit. The default is the first with the mount.
	ContainerAnnotation = "zaroz.dev/container"
	// QuietAfterAnnotation is how long a UDP player counts after its last packet, as a duration.
	QuietAfterAnnotation = "zaroz.dev/quiet-after"
	// ActivityAnnotation says what makes a unit idle or busy: "signal", the default, or "traffic".
	ActivityAnnotation = "zaroz.dev/activity"
	// ReleaseAfterAnnotation is how long an allocated unit must be idle before it is released, as a duration.
	ReleaseAfterAnnotation = "zaroz.dev/release-after"
	// NoShowTimeoutAnnotation is how long a match waits for its first player, as a duration.
	NoShowTimeoutAnnotation = "zaroz.dev/no-show-timeout"
	// IgnorePortsAnnotation lists the ports, by number or name, whose clients are no players.
	IgnorePortsAnnotation = "zaroz.dev/ignore-ports"
	// BalanceAnnotation says which units a Service gives players from outside: "local-first", the default, or "cluster".
	BalanceAnnotation = "zaroz.dev/balance"
	// SlicesAnnotation says which units a Service's EndpointSlices call serving: "keep-serving", the default, or "ready-only".
	SlicesAnnotation = "zaroz.dev/slices"
	// ReadyGate is the readiness gate that makes a pod wait for the ready signal.
	ReadyGate = "zaroz.dev/ready"
	// UnitsPath is the host folder that a pod mounts, under the sub-path <pod uid>/zaroz, to be a unit.
	UnitsPath = "/run/zaroz/units"
	// CSIDriver is the driver of the volume that a pod may mount in place of UnitsPath.
	CSIDriver = "zaroz.dev"
	// UnitsLabel is "allowed" on a namespace whose pods may have that volume.
	UnitsLabel = "zaroz.dev/units"
)

// What agents and the controller tell each other.
const (
	// RelayingAnnotation is "true" on an agent's pod while its node passes live flows on to other nodes.
	RelayingAnnotation = "zaroz.dev/relaying"
	// FaultAnnotation says, on an agent's pod, why its node cannot serve units.
	FaultAnnotation = "zaroz.dev/fault"
	// AllocationKey is the annotation that holds the id of a pod's match. It is a label too, if the id can be one.
	AllocationKey = "zaroz.dev/allocation"
	// PartLabel is AgentName or ControllerName on Zaroz's own pods.
	PartLabel = "app.kubernetes.io/name"
	// AgentName names the DaemonSet, and the headless Service through which agents learn each other's addresses.
	AgentName = "zaroz-agent"
	// ControllerName names the Deployment, and the Lease that its leader holds.
	ControllerName = "zaroz-controller"
	// SliceManager is the managed-by label of the EndpointSlices that the controller writes.
	SliceManager = "zaroz.dev"
)

// What the controller puts on the objects of a Workload.
const (
	// UnitAnnotation marks a Workload's pod, and holds the UID of its Unit. The owner reference cannot
	// serve: in a foreground deletion the garbage collector removes it while the unit still drains.
	UnitAnnotation = "zaroz.dev/unit-uid"
	// RevisionLabel tells the pods of one template from those of another.
	RevisionLabel = "zaroz.dev/revision"
	// OriginLabel is pool or request on a Workload's pod.
	OriginLabel = "zaroz.dev/origin"
	// ShieldLabel is "true" on a pod that must not be evicted. A pod is created with it, and from then on
	// its agent keeps it.
	ShieldLabel = "zaroz.dev/shielded"
	// FollowShieldAnnotation lists those of AutoscalerAnnotations that change with a pod's shield, comma-separated.
	// The others are the template's.
	FollowShieldAnnotation = "zaroz.dev/follow-shield"
	// KeyLabel names the request unit that a volume claim belongs to.
	KeyLabel = "zaroz.dev/key"
	// AvoidedNodesAnnotation lists the nodes that a pod was kept off, because they could not serve a unit.
	AvoidedNodesAnnotation = "zaroz.dev/avoided-nodes"
	// PortFaultAnnotation says why one of those nodes could not give the unit its public ports.
	PortFaultAnnotation = "zaroz.dev/port-fault"
	// FirstContainerAnnotation names the container that would be a pod's unit, but for another that has its
	// public ports. It may be the game behind a proxy, or only a log shipper.
	FirstContainerAnnotation = "zaroz.dev/first-container"
	// DeleteVolumesAnnotation asks for a Unit's volume claims to be deleted with it. It holds the Unit's
	// UID, so that a copy of the Unit does not inherit the request.
	DeleteVolumesAnnotation = "zaroz.dev/delete-volumes"
	// Finalizer holds a Unit while it drains, and a Workload until its units are gone.
	Finalizer = "zaroz.dev/drain"
)

// What the controller puts on Nodes. The admission policy zaroz-controller-nodes lists all of it.
const (
	// NodeShieldsAnnotation lists the annotations for autoscalers that the controller has set, so that it removes no others.
	NodeShieldsAnnotation = "zaroz.dev/shields"
	// DriftAnnotation holds since when the node is being emptied, so that Karpenter can replace it.
	DriftAnnotation = "zaroz.dev/drift-since"
	// SpotWarningAnnotation holds when the cloud said that it is taking the node's spot instance back.
	SpotWarningAnnotation = "zaroz.dev/spot-warning"
	// NodeUIDLabel holds the Node's own UID, so that a pod can be kept off it in a way that Karpenter accepts.
	NodeUIDLabel = "zaroz.dev/node-uid"
)

// Karpenter's names.
const (
	// KarpenterPoolLabel names the NodePool of each node that Karpenter has started.
	KarpenterPoolLabel = "karpenter.sh/nodepool"
	// DoNotDisrupt is the annotation that keeps Karpenter off a pod or a node. It cannot be "false".
	DoNotDisrupt = "karpenter.sh/do-not-disrupt"
)

// SplitNames splits a typed list of Kubernetes names, which are lower case and hold no blank or quote.
func SplitNames(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune(",;\"'[]\ufeff", r)
	})
}

// ParseEither reads which of two words somebody has typed. Blank text, and text that it refuses, give the default.
func ParseEither[T ~string](text string, byDefault, other T) (T, error) {
	switch T(strings.Join(SplitNames(text), " ")) {
	case "", byDefault:
		return byDefault, nil
	case other:
		return other, nil
	}
	return byDefault, fmt.Errorf("%.64q is neither %s nor %s", text, byDefault, other)
}
