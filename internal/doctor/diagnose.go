package doctor

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/internal/doctor/probe"
)

// Cause names the likely cause of a failure.
type Cause string

// The causes.
const (
	NoPolicy     Cause = "NoPolicy"
	NoFlowSchema Cause = "NoFlowSchema"

	NoAgent       Cause = "NoAgent"
	NoController  Cause = "NoController"
	NodeNotReady  Cause = "NodeNotReady"
	PodSecurity   Cause = "PodSecurity"
	Quota         Cause = "Quota"
	APIRefused    Cause = "APIRefused"
	ImagePull     Cause = "ImagePull"
	OldImage      Cause = "OldImage"
	NoRoom        Cause = "NoRoom"
	PodNotRunning Cause = "PodNotRunning"
	NoAttach      Cause = "NoAttach"

	PodNetwork       Cause = "PodNetwork"
	NetworkPolicy    Cause = "NetworkPolicy"
	NodePortsBlocked Cause = "NodePortsBlocked"
	ServicesBroken   Cause = "ServicesBroken"
	PublicBlocked    Cause = "PublicPortsBlocked"
	NoUplink         Cause = "NoUplink"
	StaleKubeProxy   Cause = "StaleKubeProxy"
	Datapath         Cause = "Datapath"
)

// remedies have NAMESPACE for the run's namespace, and SYSTEM for Zaroz's.
var remedies = map[Cause]string{
	NoPolicy:     "Without its admission policies, an agent can write other nodes' pods and Units, and a pod can mount other units' directories. Apply the whole manifest or chart.",
	NoFlowSchema: "The API server queues Zaroz's requests with everybody else's, so allocation slows down under load. Put the namespace SYSTEM into the subjects of Zaroz's FlowSchemas. The chart and the kustomize base do that.",

	NoAgent:       "No agent serves the node, so units cannot run there. See `kubectl -n SYSTEM describe daemonset zaroz-agent` and its pod on the node. If that is intended, leave the node out of --traffic with --selector.",
	NoController:  "The EndpointSlices do not follow the units, so no node learns of another's. See `kubectl -n SYSTEM logs deployment/zaroz-controller`, and the log of the node's agent.",
	NodeNotReady:  "The node is not Ready. See `kubectl describe node`.",
	PodSecurity:   "Pod Security refuses the pods. Units need a hostPath volume, and this check also needs the host's network. Label the namespace NAMESPACE with pod-security.kubernetes.io/enforce=privileged, or pick another with --namespace.",
	Quota:         "A quota or limit range in NAMESPACE refuses the objects. The check needs a Job, three Services, four node ports, and two pods for each node. Raise the limit, or use --nodes or --namespace.",
	APIRefused:    "The API server did not take a request. Check that the namespace NAMESPACE exists, your permissions there, and the cluster's admission policies.",
	ImagePull:     "The node cannot pull the agent's image. Check that the image exists, and that the DaemonSet's pull secrets are in NAMESPACE too.",
	OldImage:      "The agent's image is older than this command. Upgrade Zaroz.",
	NoRoom:        "The node does not admit two more pods. Make room, or leave it out with --nodes or --selector.",
	PodNotRunning: "A pod did not start. If it has no address, look at the CNI on that node. See `kubectl -n NAMESPACE get events`.",
	NoAttach:      "The command cannot talk to its pod. You need the permission to create pods/attach in NAMESPACE, and the API server must reach the node's kubelet.",

	PodNetwork:       "A pod on another node cannot be reached at its own address, so the fault is in the pod network and not in Zaroz. Check the CNI, its routes, and that firewalls between the nodes allow its traffic.",
	NetworkPolicy:    "The pods cannot be reached without Zaroz either, and a NetworkPolicy in NAMESPACE selects them. Allow port 7777 to and from pods with the label zaroz.dev/doctor, also from the nodes' addresses. If the policies allow that, check the CNI and the firewall.",
	NodePortsBlocked: "An ordinary Service's node port fails too, so the fault is in the cluster's network and not in Zaroz. Allow the node ports in the firewalls between the nodes, and check kube-proxy and its nodePortAddresses.",
	ServicesBroken:   "An ordinary Service's cluster IP fails too, so the fault is in the cluster's network and not in Zaroz. Check kube-proxy and the firewall on that node.",
	PublicBlocked:    "The node's node ports work but its public ports do not, so a firewall probably blocks them. Allow TCP and UDP to the agent's --public-port-range, 20000 to 29999 by default, from players and from the other nodes.",
	NoUplink:         "kube-proxy served the flow, so Zaroz is probably not attached to the link on which it arrived. Run `zaroz doctor` in the node's agent pod, and name the link with the agent's --uplinks.",
	StaleKubeProxy:   "kube-proxy carries connected UDP, and does not follow Zaroz's EndpointSlices on that node. See its log. If it is only slow, raise --patience.",
	Datapath:         "Nothing points to the cluster's network, so the fault is probably Zaroz's. Run `zaroz doctor` in the node's agent pod, read the agent's log, and look for firewall rules or other eBPF programs on the node.",
}

// diagnose returns the likely cause of a trial's failure. failures are all of the run's, and policies says whether a
// NetworkPolicy selects the units.
func diagnose(t *trial, failures []*trial, policies bool) Cause {
	network := func(cause Cause) Cause {
		if policies {
			return NetworkPolicy
		}
		return cause
	}
	lost := t.Outcome == probe.Silent || t.Outcome == probe.Refused
	switch {
	case t.check == podToPod || t.check == hostToPod:
		return network(PodNetwork)
	// Zaroz would have picked the node's own unit, and kept the client's address.
	case t.check == outside && !lost:
		return NoUplink
	case t.check == publicPort && lost:
		i := slices.IndexFunc(failures, func(f *trial) bool {
			return f.check == outside && f.node == t.node && f.family == t.family && f.Socket == t.Socket
		})
		if i < 0 {
			return PublicBlocked
		}
		return diagnose(failures[i], failures, policies)
	case t.Expect != probe.Answer && t.path == connectedUDP:
		return StaleKubeProxy
	case t.Expect != probe.Answer || !lost:
		return Datapath
	// These flows may go to any node's unit, and the control's may have been luckier.
	case (t.check != outside || t.ControlFailed) && slices.ContainsFunc(failures, func(f *trial) bool {
		return (f.check == podToPod || f.check == hostToPod) && f.family == t.family && f.protocol() == t.protocol() && (t.check != outside || f.node == t.node)
	}):
		return network(PodNetwork)
	case t.ControlFailed && (t.check == outside || t.check == relayed):
		return network(NodePortsBlocked)
	case t.ControlFailed:
		return network(ServicesBroken)
	case t.check == connectedUDP:
		return StaleKubeProxy
	}
	return Datapath
}

// diagnoseRefusal returns why the API server has refused an object. Its admission plugins differ only in their words.
func diagnoseRefusal(err error) Cause {
	switch text := err.Error(); {
	case strings.Contains(text, "violates PodSecurity"):
		return PodSecurity
	case strings.Contains(text, " quota: ") || strings.Contains(text, " usage per "):
		return Quota
	}
	return APIRefused
}

// diagnosePod returns why a pod does not run, or no cause if it does. final says that waiting will not help.
func diagnosePod(p *corev1.Pod) (cause Cause, detail string, final bool) {
	var state corev1.ContainerState
	if i := slices.IndexFunc(p.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.Name == container }); i >= 0 {
		state = p.Status.ContainerStatuses[i].State
	}
	switch exit, waiting := state.Terminated, state.Waiting; {
	case state.Running != nil && len(p.Status.PodIPs) > 0:
		return "", "", true
	case p.Status.Phase == corev1.PodFailed && p.Status.Reason != "":
		return NoRoom, p.Status.Reason + ": " + p.Status.Message, true
	case exit != nil && strings.Contains(exit.Message, "unknown command"):
		return OldImage, exit.Message, true
	case exit != nil:
		return PodNotRunning, cmp.Or(exit.Message, exit.Reason), true
	case waiting != nil && strings.Contains(waiting.Reason, "Image"):
		return ImagePull, waiting.Reason + ": " + waiting.Message, true
	case waiting != nil:
		return PodNotRunning, cmp.Or(waiting.Message, waiting.Reason), false
	}
	return PodNotRunning, "the kubelet has not started it", false
}
