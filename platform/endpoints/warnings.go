package endpoints

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

// warnings returns what cannot be balanced about a Service, by the reason of its Event.
func warnings(service *corev1.Service, units []view.Unit) map[string]string {
	found := map[string]string{}
	if len(service.Spec.Selector) > 0 {
		found["HasSelector"] = "Kubernetes lists full units as ready for a Service with a selector: remove spec.selector"
	}
	outside := service.Spec.Type == corev1.ServiceTypeLoadBalancer || len(service.Spec.ExternalIPs) > 0
	for _, p := range service.Spec.Ports {
		if p.Protocol == corev1.ProtocolSCTP {
			found["UnsupportedProtocol"] = fmt.Sprintf(
				"port %d is SCTP, and Zaroz balances only TCP and UDP: it is left to kube-proxy, which follows signals later", p.Port)
			continue
		}
		if slices.ContainsFunc(units, func(u view.Unit) bool { return u.Pod != nil && api.TargetPort(p, &u.Pod.Spec) == 0 }) {
			found["UnknownPortName"] = fmt.Sprintf(
				"port %d leads to %q, and units without a %s container port of that name get none of its traffic: correct targetPort or name the port",
				p.Port, p.TargetPort.StrVal, p.Protocol)
		}
		if outside && p.NodePort == 0 && service.Spec.ExternalTrafficPolicy != corev1.ServiceExternalTrafficPolicyLocal {
			found["NoNodePorts"] = fmt.Sprintf(
				"port %d has no node port, so a node without a unit in the set cannot pass players on: use type NodePort, or LoadBalancer with allocateLoadBalancerNodePorts", p.Port)
		}
	}
	return found
}
