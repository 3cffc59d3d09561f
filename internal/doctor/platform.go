package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
)

// platform is a row of the table in docs/install.md.
type platform struct {
	name string
	// firewall says where ports are opened.
	firewall string
}

var (
	eks   = platform{"EKS", "the nodes' security group"}
	gke   = platform{"GKE", "a firewall rule of the VPC"}
	aks   = platform{"AKS", "the node pool's --allowed-host-ports"}
	k3s   = platform{"k3s", "the nodes' firewalls"}
	talos = platform{"Talos", "the ingress firewall, if it blocks by default"}
	other = platform{"bare metal, or one that Zaroz does not know", "your firewalls"}
)

func (f *facts) platform() platform {
	anyNode := func(holds func(*corev1.Node) bool) bool { return slices.ContainsFunc(f.nodes, holds) }
	switch {
	case strings.Contains(f.version, "-eks-"):
		return eks
	case strings.Contains(f.version, "-gke."):
		return gke
	case strings.Contains(f.version, "+k3s"):
		return k3s
	case anyNode(func(n *corev1.Node) bool { return n.Labels["kubernetes.azure.com/cluster"] != "" }):
		return aks
	case anyNode(func(n *corev1.Node) bool { return strings.HasPrefix(n.Status.NodeInfo.OSImage, "Talos") }):
		return talos
	}
	return other
}

// checkPlatform names the platform, and the ports that players must reach. Whether they do cannot be seen from inside.
func (f *facts) checkPlatform(r *Report) {
	p := f.platform()
	detail := p.name
	if p != other {
		detail += ", where Zaroz has not been tried: see docs/install.md#platforms"
	}
	r.add(Check{Name: "platform", Result: OK, Detail: detail})

	var ports []string
	add := func(number int32, protocol corev1.Protocol, where string) {
		if number != 0 {
			ports = append(ports, fmt.Sprintf("%d/%s%s", number, cmp.Or(protocol, corev1.ProtocolTCP), where))
		}
	}
	for _, s := range f.services {
		if !api.Balanced(s) {
			continue
		}
		for _, port := range s.Spec.Ports {
			add(port.NodePort, port.Protocol, "")
			if s.Spec.Type == corev1.ServiceTypeLoadBalancer {
				add(port.Port, port.Protocol, " on a load balancer")
			}
		}
	}
	for _, w := range f.workloads {
		for _, c := range slices.Concat(w.Spec.Template.Spec.Containers, w.Spec.Template.Spec.InitContainers) {
			for _, port := range c.Ports {
				if slices.Contains(w.Spec.PublicPorts, port.Name) {
					add(port.HostPort, port.Protocol, "")
				}
			}
		}
	}
	slices.Sort(ports)
	ports = slices.Compact(ports)
	ports = append(ports, "for public ports "+cmp.Or(f.agentFlag("--public-port-range"), "20000-29999")+" over TCP and UDP")
	r.add(Check{Name: "ports", Result: OK, Detail: "open these to players in " + p.firewall + ": " + strings.Join(ports, ", ")})
}

// agentFlag returns the value that the agents have for a flag, or "".
func (f *facts) agentFlag(name string) (value string) {
	if f.agent == nil {
		return ""
	}
	args := agentContainer(f.agent).Args
	for i, arg := range args {
		if rest, ok := strings.CutPrefix(arg, name+"="); ok {
			value = rest
		} else if arg == name && i+1 < len(args) {
			value = args[i+1]
		}
	}
	return strings.TrimSpace(value)
}
