package doctor

// The causes that only the check of a cluster's settings finds.
const (
	NotInstalled       Cause = "NotInstalled"
	OldKubernetes      Cause = "OldKubernetes"
	OldKernel          Cause = "OldKernel"
	VirtualNode        Cause = "VirtualNode"
	NoKubeProxy        Cause = "NoKubeProxy"
	IPVS               Cause = "IPVS"
	AgentForbidden     Cause = "AgentForbidden"
	HostPathForbidden  Cause = "HostPathForbidden"
	PrivateHost        Cause = "PrivateHost"
	MetalLBLayer2      Cause = "MetalLBLayer2"
	ServiceLB          Cause = "ServiceLB"
	PodTargets         Cause = "PodTargets"
	Sandbox            Cause = "Sandbox"
	AgentEvictedFirst  Cause = "AgentEvictedFirst"
	AKSRefusesUpgrade  Cause = "AKSRefusesUpgrade"
	GKECutsDrain       Cause = "GKECutsDrain"
	EKSUpgradeFails    Cause = "EKSUpgradeFails"
	SlowDrift          Cause = "SlowDrift"
	KarpenterCutsDrain Cause = "KarpenterCutsDrain"
	NodeForEachPod     Cause = "NodeForEachPod"
	NoSpotTaint        Cause = "NoSpotTaint"
)

var clusterRemedies = map[Cause]string{
	NotInstalled:       "No DaemonSet zaroz-agent was found in SYSTEM. Install Zaroz, or pass --system-namespace.",
	OldKubernetes:      "Zaroz needs Kubernetes 1.32 or later.",
	OldKernel:          "Zaroz supports Linux 6.1 and later. Give the nodes a newer image, or keep agents and units off them with node selectors.",
	VirtualNode:        "No agent can run on a virtual node, so each rollout of the DaemonSet waits there for ever. Leave these nodes out in the agents' affinity.",
	NoKubeProxy:        "Zaroz needs kube-proxy. Use a network plugin that leaves Services to it. On GKE and AKS that takes a new cluster.",
	IPVS:               "Zaroz does not work beside IPVS. Switch kube-proxy to iptables or nftables mode.",
	AgentForbidden:     "Pod Security refuses the agents' privileged pods. Run `kubectl label --overwrite namespace SYSTEM pod-security.kubernetes.io/enforce=privileged`.",
	HostPathForbidden:  "Pod Security refuses the hostPath volume of the Workloads in these namespaces. Install the CSI driver and label them zaroz.dev/units=allowed, or label them pod-security.kubernetes.io/enforce=privileged.",
	PrivateHost:        "Public endpoints will give players a private address of the node. Give the nodes external addresses, or annotate each with zaroz.dev/public-host. If your players are in that network, all is well.",
	MetalLBLayer2:      "In L2 mode every player arrives at one node. If that is how these Services are announced, annotate them with zaroz.dev/balance=cluster, and keep externalTrafficPolicy: Cluster.",
	ServiceLB:          "k3s's ServiceLB sends these Services' players through a pod of its own, which hides their addresses. Use the type NodePort, public ports, or MetalLB.",
	PodTargets:         "A cloud load balancer sends these Services' players straight to the pods, full and draining ones too. `zaroz status` names the annotation to change.",
	Sandbox:            "These Workloads run under gVisor or Kata, where the socket and the file signals in /zaroz do not work reliably. Remove runtimeClassName from their templates.",
	AgentEvictedFirst:  "These Workloads request ephemeral-storage and the agent does not, so on a full disk the kubelet evicts the agent before their units. Have the agent request 100Mi.",
	AKSRefusesUpgrade:  "AKS refuses an upgrade while a Workload's disruption budget exists, and a forced upgrade of nodes ends their matches. Follow docs/nodes.md#upgrading-nodes.",
	GKECutsDrain:       "A surge upgrade waits for an hour at each node, and then ends its matches. Lower these Workloads' drainTimeout, or follow docs/nodes.md#upgrading-nodes.",
	EKSUpgradeFails:    "The upgrade of a managed node group fails if a match holds a node for 15 minutes. Lower these Workloads' drainTimeout, or follow docs/nodes.md#upgrading-nodes.",
	SlowDrift:          "Without a terminationGracePeriod, Karpenter does not drain a drifted node that has a match. Zaroz then empties such nodes one at a time, or not at all under a budget of 0. Set that period to more than the longest drainTimeout.",
	KarpenterCutsDrain: "Karpenter deletes a node's pods when the NodePool's terminationGracePeriod is up, also in mid-match. Raise it, or lower the Workloads' drainTimeout.",
	NodeForEachPod:     "Karpenter takes scheduling: spread for a rule, and starts a node for each of these Workloads' pods that has to wait. Remove the field, or run Karpenter with PREFERENCE_POLICY=Ignore.",
	NoSpotTaint:        "AWS's termination handler only cordons a spot instance that is taken back, so its units get their notice late and no SIGTERM in time. Set its value taintNode to true.",
}
