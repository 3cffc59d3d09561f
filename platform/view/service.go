package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/suggest"
)

// ServiceFault is a mistake in a Service. Its reason names both an Event and a finding of `zaroz status`.
type ServiceFault struct{ Reason, Message, Remedy string }

// serviceSettings holds the values that each annotation of a Service takes.
var serviceSettings = map[string][]string{
	api.BalanceAnnotation: {api.BalanceLocalFirst, api.BalanceCluster},
	api.SlicesAnnotation:  {api.SlicesKeepServing, api.SlicesReadyOnly},
}

// ServiceFaults returns the mistakes in a Service's annotations. The admission policy zaroz-service-annotations refuses
// some of them too, but a Service may be older than the policy.
func ServiceFaults(s *corev1.Service) (faults []ServiceFault) {
	add := func(reason, message, remedy string) { faults = append(faults, ServiceFault{reason, message, remedy}) }
	known := slices.Sorted(maps.Keys(serviceSettings))
	for _, name := range slices.Sorted(maps.Keys(s.Annotations)) {
		switch value, choices := api.Setting(s, name), serviceSettings[name]; {
		case choices == nil && strings.HasPrefix(strings.ToLower(name), "zaroz"):
			add("BadAnnotation", fmt.Sprintf("The annotation %s means nothing on a Service, and is ignored.", name),
				cmp.Or(suggest.Hint("Did you mean %s?", name, known), "Zaroz reads only "+strings.Join(known, " and ")+"."))
		case choices != nil && value != "" && !slices.Contains(choices, value):
			add("BadAnnotation", fmt.Sprintf("The annotation %s has the unknown value %.64q, and is ignored.", name, value),
				fmt.Sprintf("Set it to %s.", strings.Join(choices, " or ")))
		}
	}
	for _, name := range known {
		if _, set := s.Labels[name]; set {
			add("BadAnnotation", fmt.Sprintf("The label %s is ignored.", name), "Move it to metadata.annotations.")
		}
	}
	if api.SpreadsOverCluster(s) && s.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal {
		add("BalanceIgnored", "zaroz.dev/balance: cluster is ignored, because externalTrafficPolicy: Local keeps players on the node that they reach.",
			"Remove one of the two.")
	}
	if api.Setting(s, api.SlicesAnnotation) == api.SlicesReadyOnly && !api.ReadyOnly(s) {
		add("ReadyOnlyIgnored", "zaroz.dev/slices: ready-only is ignored on a LoadBalancer, whose address could be withdrawn under the players of full units.",
			"Remove it, and give the proxy a ClusterIP Service of its own.")
	}
	if api.ReadyOnly(s) && HasUDP(s) {
		add("ReadyOnlyWithUDP", "With zaroz.dev/slices: ready-only, kube-proxy forgets the UDP flows of full and draining units, which can cut their players.",
			"Move the UDP ports to a Service without the annotation.")
	}
	return faults
}

// PassthroughFaults returns a fault for each port of a Service that leads to a passthrough port of any of the pods.
// A pod may be nil.
func PassthroughFaults(s *corev1.Service, pods []*corev1.Pod) (faults []ServiceFault) {
	for _, port := range s.Spec.Ports {
		if i := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return pod != nil && api.PassthroughTarget(port, pod) != "" }); i >= 0 {
			faults = append(faults, ServiceFault{"PassthroughPort",
				fmt.Sprintf("Port %d leads to the passthrough port %s, for which each unit listens on another number, so it gets no traffic.", port.Port, api.PassthroughTarget(port, pods[i])),
				"Send players to the units' public endpoints, or use portPolicy: mapped."})
		}
	}
	return faults
}

// HasUDP reports whether any of a Service's ports is UDP.
func HasUDP(s *corev1.Service) bool {
	return slices.ContainsFunc(s.Spec.Ports, func(p corev1.ServicePort) bool { return p.Protocol == corev1.ProtocolUDP })
}
