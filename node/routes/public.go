package routes

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/suggest"
	"zaroz.dev/zaroz/node/kube"
	"zaroz.dev/zaroz/node/ports"
)

// DefaultAddressTypes are the kinds of a node's addresses that serve as its public host, best first.
var DefaultAddressTypes = []string{string(corev1.NodeExternalIP), string(corev1.NodeInternalIP)}

var addressTypes = append(slices.Clone(DefaultAddressTypes), string(corev1.NodeExternalDNS), string(corev1.NodeInternalDNS), string(corev1.NodeHostName))

// Public holds the settings for public endpoints.
type Public struct {
	Range ports.Range
	// AddressTypes is a result of ParseAddressTypes.
	AddressTypes []string
}

// ParseAddressTypes checks and tidies a list that somebody has typed.
func ParseAddressTypes(list []string) (parsed []string, err error) {
	for _, word := range api.SplitNames(strings.Join(list, ",")) {
		i := slices.IndexFunc(addressTypes, func(known string) bool { return strings.EqualFold(known, word) })
		if i < 0 {
			return nil, suggest.Unknown("address type", word, addressTypes)
		}
		parsed = append(parsed, addressTypes[i])
	}
	if parsed == nil {
		return nil, fmt.Errorf("name at least one of %s", strings.Join(addressTypes, ", "))
	}
	return parsed, nil
}

// publicHost is the host of the node's public endpoints.
type publicHost struct {
	Host string `json:"host"`
	// Annotated says that it comes from the Node's annotation.
	Annotated bool `json:"annotated,omitempty"`
}

// next returns the host that a Node calls for, and what is wrong with the Node. The last good host then stays.
func (last publicHost) next(node *corev1.Node, addressTypes []string) (publicHost, error) {
	host, err := ports.ParseHost(node.Annotations[api.PublicHostAnnotation])
	if host != "" {
		return publicHost{Host: host, Annotated: true}, nil
	}
	if err != nil {
		if err = fmt.Errorf("%s is ignored: %w", api.PublicHostAnnotation, err); last.Annotated {
			return last, err
		}
	}
	for _, kind := range addressTypes {
		for _, a := range node.Status.Addresses {
			if host, _ := ports.ParseHost(a.Address); host != "" && string(a.Type) == kind {
				return publicHost{Host: host}, err
			}
		}
	}
	return last, cmp.Or(err, fmt.Errorf("the node has no address of the type %s (--public-address-types), and no annotation %s",
		strings.Join(addressTypes, " or "), api.PublicHostAnnotation))
}

// trimNode keeps what the agent reads of its Node.
func trimNode(n *corev1.Node) *corev1.Node {
	trimmed := &corev1.Node{Status: corev1.NodeStatus{Addresses: n.Status.Addresses}}
	trimmed.Annotations = map[string]string{api.PublicHostAnnotation: n.Annotations[api.PublicHostAnnotation]}
	return trimmed
}

// withNodePorts selects the Services that may have node ports. Most Services of a large cluster have none.
const withNodePorts = "spec.type!=ClusterIP,spec.type!=ExternalName"

// nodePortsOf returns the ports that a Service has on every node.
func nodePortsOf(s *corev1.Service) (claims []ports.Claim) {
	for _, p := range s.Spec.Ports {
		claims = append(claims, ports.Claim{Protocol: string(p.Protocol), Number: uint16(p.NodePort)})
	}
	claims = append(claims, ports.Claim{Protocol: string(corev1.ProtocolTCP), Number: uint16(s.Spec.HealthCheckNodePort)})
	return slices.DeleteFunc(claims, func(c ports.Claim) bool { return c.Number == 0 })
}

// NodePorts returns the node ports of all Services. It is complete once Synced. The caller must not change it.
func (r *Syncer) NodePorts() ports.Claims { return *r.claims.Load() }

// setNodePorts stores the Services' node ports, and reports whether they have changed.
func (r *Syncer) setNodePorts(c *kube.Client, byService map[types.UID][]ports.Claim) (changed bool) {
	claims := ports.Claims{}
	var overlap error
	for _, list := range byService {
		for _, claim := range list {
			claims[claim] = "a Service's node port"
			if overlap == nil && r.public.Range.Contains(int(claim.Number)) {
				overlap = fmt.Errorf("the cluster has node ports within --public-port-range %v; units keep off them, "+
					"and lose their port to each new one: choose a range outside the API server's --service-node-port-range", r.public.Range)
			}
		}
	}
	r.warn(c, "PublicPortRangeOverlaps", overlap)
	return !maps.Equal(*r.claims.Swap(&claims), claims)
}

// warn logs err and puts it in an Event on the Node, once for as long as it stays the same.
func (r *Syncer) warn(c *kube.Client, reason string, err error) {
	if err == nil {
		delete(r.warned, reason)
	} else if r.warned[reason] != err.Error() {
		r.warned[reason] = err.Error()
		r.log.Warn(reason, "error", err)
		// The kubelet too puts the name in the place of the UID, and kubectl describe looks for that.
		c.Events.Event(&corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: c.Node, UID: types.UID(c.Node)}, corev1.EventTypeWarning, reason, err.Error())
	}
}
