package api

// What users write on pods and Services.
const (
	// WorkloadLabel puts a pod in a workload, and has a Service balanced over that workload's units.
	WorkloadLabel = "zaroz.dev/workload"
	// UserDataAnnotation holds JSON for user-data.json. An allocation's or the Unit's data beats it.
	UserDataAnnotation = "zaroz.dev/user-data"
	// PublicPortsAnnotation names the container ports that each get a port of the node, comma-separated.
	PublicPortsAnnotation = "zaroz.dev/public-ports"
	// ContainerAnnotation names the container that is the unit. The default is the first with the mount.
	ContainerAnnotation = "zaroz.dev/container"
	// ReadyGate is the readiness gate that makes a pod wait for the ready signal.
	ReadyGate = "zaroz.dev/ready"
	// UnitsPath is the host folder that a pod mounts, under the sub-path <pod uid>/zaroz, to be a unit.
	UnitsPath = "/run/zaroz/units"
)

// What agents and the controller tell each other.
const (
	// RelayingAnnotation is "true" on an agent's pod while its node passes live flows on to other nodes.
	RelayingAnnotation = "zaroz.dev/relaying"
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
	// ShieldLabel is "true" on a pod that must not be evicted.
	ShieldLabel = "zaroz.dev/shielded"
	// KeyLabel names the request unit that a volume claim belongs to.
	KeyLabel = "zaroz.dev/key"
	// Finalizer holds a Unit while it drains, and a Workload until its units are gone.
	Finalizer = "zaroz.dev/drain"
)

// MaxUserData is the most bytes of JSON that a unit can be given.
const MaxUserData = 64 << 10
