package status

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/suggest"
	"zaroz.dev/zaroz/platform/view"
)

func (m *member) getsPlayersFrom(s *corev1.Service) bool {
	return m.InSet() && slices.ContainsFunc(s.Spec.Ports, func(p corev1.ServicePort) bool { return api.ServedPort(p, m.Pod) != 0 })
}

// addServices adds the Services that are balanced over a workload, and returns them. It also finds
// those that were meant to be.
func (f *Facts) addServices(r *Report, workload string, members []*member) (balanced []*corev1.Service) {
	var pods []*corev1.Pod
	for _, m := range members {
		pods = append(pods, m.Pod)
	}
	for _, s := range filter(f.Services.Items, api.HasClusterIP) {
		object, label := "service/"+s.Name, s.Labels[api.WorkloadLabel]
		selects := func(m *member) bool {
			return m.Pod != nil && labels.ValidatedSetSelector(s.Spec.Selector).Matches(labels.Set(m.Pod.Labels))
		}
		switch {
		case len(s.Spec.Selector) > 0 && (label == workload || slices.ContainsFunc(members, selects)):
			found := problem("ServiceHasSelector", "It has a selector, so it ignores signals and sends players to full units.",
				fmt.Sprintf("If it is for players, remove spec.selector and label it %s: %s.", api.WorkloadLabel, workload))
			r.add(object, found.noteIf(label != workload && s.Name != workload)) // A Service for metrics may select units.
		case label == workload:
			balanced = append(balanced, s)
			r.Services = append(r.Services, describeService(s, members))
			r.add(object, portFaults(s, members)...)
			for _, fault := range append(view.ServiceFaults(s), view.PassthroughFaults(s, pods)...) {
				r.add(object, problem(fault.Reason, fault.Message, fault.Remedy))
			}
			f.addConsumers(r, s)
			if s.Spec.Type == corev1.ServiceTypeLoadBalancer && len(s.Status.LoadBalancer.Ingress) == 0 {
				r.add(object, note("NoAddress", "Its load balancer has no address yet.", "If that lasts, see: kubectl describe "+object))
			}
		case label == "" && s.Name == workload && len(s.Spec.Selector) == 0:
			r.add(object, problem("ServiceNoLabel", "It has no label "+api.WorkloadLabel+", so it leads nowhere.",
				fmt.Sprintf("kubectl -n %s label %s %s=%s", f.Namespace.Name, object, api.WorkloadLabel, workload)))
		}
	}
	if len(balanced) == 0 && len(members) > 0 {
		r.add("workload/"+workload, f.noService(workload, members))
	}
	return balanced
}

func (f *Facts) noService(workload string, members []*member) *Finding {
	public := slices.ContainsFunc(members, func(m *member) bool {
		return m.Pod != nil && m.Pod.Annotations[api.PublicPortsAnnotation] != ""
	})
	// Units that have no pod get their ports from the Workload.
	if public || slices.ContainsFunc(f.Workloads.Items, func(w api.Workload) bool { return w.Name == workload && len(w.Spec.PublicPorts) > 0 }) {
		return note("NoService", "No Service is balanced over it. Players come by the units' public endpoints.", "")
	}
	remedy := fmt.Sprintf("Create a Service with the label %s: %s and no selector, or give the units public ports.", api.WorkloadLabel, workload)
	for _, s := range f.Services.Items {
		if label := s.Labels[api.WorkloadLabel]; label != "" && !slices.Contains(f.withUnits, label) && suggest.Nearest(label, f.withUnits) == workload {
			remedy += fmt.Sprintf("\nService %s is labelled %s, which has no units: did you mean %s?", s.Name, label, workload)
		}
	}
	return problem("NoService", "No Service is balanced over it, and its units have no public ports.", remedy)
}

func portFaults(s *corev1.Service, members []*member) (faults []*Finding) {
	for _, port := range s.Spec.Ports {
		if port.Protocol == corev1.ProtocolSCTP {
			faults = append(faults, note("UnsupportedProtocol", fmt.Sprintf("Port %d is SCTP, which is left to kube-proxy.", port.Port), ""))
			continue
		}
		for _, m := range members {
			if m.Pod != nil && api.TargetPort(port, &m.Pod.Spec) == 0 {
				faults = append(faults, wrongPortName(port, &m.Pod.Spec))
			}
		}
	}
	return faults
}

func wrongPortName(port corev1.ServicePort, pod *corev1.PodSpec) *Finding {
	target := port.TargetPort.StrVal
	remedy := "Give the container's port that name, or make targetPort a number."
	var names []string
	for _, c := range slices.Concat(pod.Containers, pod.InitContainers) {
		for _, p := range c.Ports {
			if p.Name == target {
				remedy = fmt.Sprintf("The container's port %s is %s: give both the same protocol.", p.Name, p.Protocol)
			} else if p.Name != "" && p.Protocol == port.Protocol {
				names = append(names, p.Name)
			}
		}
	}
	remedy += suggest.Hint(" Or did you mean targetPort: %s?", target, names)
	return problem("WrongPortName", fmt.Sprintf("Port %d leads to %q, and units with no %s port of that name get none of its players.", port.Port, target, port.Protocol), remedy)
}

func describeService(s *corev1.Service, members []*member) Service {
	out := Service{Name: s.Name, Type: string(s.Spec.Type), Addresses: slices.Concat(s.Spec.ClusterIPs, s.Spec.ExternalIPs)}
	for _, ingress := range s.Status.LoadBalancer.Ingress {
		out.Addresses = append(out.Addresses, cmp.Or(ingress.IP, ingress.Hostname))
	}
	for _, p := range s.Spec.Ports {
		ports := fmt.Sprint(p.Port)
		if p.NodePort != 0 {
			ports += fmt.Sprint(":", p.NodePort)
		}
		out.Ports = append(out.Ports, fmt.Sprintf("%s/%s->%s", ports, p.Protocol, p.TargetPort.String()))
	}
	for _, m := range members {
		out.Units += count(m.getsPlayersFrom(s))
	}
	return out
}
