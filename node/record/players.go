package record

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/lb"
)

// Count is what the node knows of a unit's players. It mirrors players.Count, which explains the fields.
type Count struct {
	Players                               int
	Unsure, Playing, Sporadic, Connecting bool
}

// Linger returns how long a UDP player counts after its last packet.
func (p *Pod) Linger() time.Duration { return cmp.Or(p.QuietAfter, time.Minute) }

// maxIgnoredPorts limits the annotation. It leaves room in the kernel's list for the ports that are ignored by default.
const maxIgnoredPorts = 32

// meshPorts are the admin and metrics ports of service mesh proxies, by the container's name.
var meshPorts = map[string][]uint16{
	"istio-proxy":   {15000, 15004, 15020, 15021, 15090},
	"linkerd-proxy": {4190, 4191},
}

// ignoredPorts returns the ports whose clients are no players.
func ignoredPorts(annotations map[string]string, containers []corev1.Container, public []lb.Port) ([]uint16, error) {
	var declared []corev1.ContainerPort
	var ports []uint16
	for _, c := range containers {
		declared, ports = append(declared, c.Ports...), append(ports, meshPorts[c.Name]...)
	}
	for _, p := range declared {
		if strings.Contains(p.Name, "metrics") {
			ports = append(ports, uint16(p.ContainerPort))
		}
	}
	if scraped, err := parsePorts(annotations["prometheus.io/port"], declared); err == nil {
		ports = append(ports, scraped...)
	}
	ports = slices.DeleteFunc(ports, func(number uint16) bool { return mayBeForPlayers(number, declared, public) })

	listed, err := parsePorts(annotations[api.IgnorePortsAnnotation], declared)
	return slices.Compact(slices.Sorted(slices.Values(append(ports, listed...)))), err
}

// mayBeForPlayers reports whether a metrics port may be the game's port too: its number is public, is also
// declared for UDP, or is the only one that the pod declares.
func mayBeForPlayers(number uint16, declared []corev1.ContainerPort, public []lb.Port) bool {
	return slices.ContainsFunc(public, func(p lb.Port) bool { return p.Number == number }) ||
		slices.ContainsFunc(declared, func(p corev1.ContainerPort) bool {
			return p.ContainerPort == int32(number) && !strings.Contains(p.Name, "metrics") && (p.Protocol == corev1.ProtocolUDP || len(declared) == 1)
		})
}

// parsePorts reads a list of numbers and names of container ports.
func parsePorts(text string, declared []corev1.ContainerPort) (ports []uint16, err error) {
	words := api.SplitNames(text)
	if len(words) > maxIgnoredPorts {
		return nil, fmt.Errorf("it lists %d ports, and the limit is %d", len(words), maxIgnoredPorts)
	}
	for _, word := range words {
		if number, err := strconv.ParseUint(word, 10, 16); err == nil && number > 0 {
			ports = append(ports, uint16(number))
		} else if number := portNamed(word, declared); number != 0 {
			ports = append(ports, number)
		} else {
			return nil, fmt.Errorf("%.64q is neither a number from 1 to 65535 nor the name of a container port", word)
		}
	}
	return ports, nil
}

func portNamed(name string, declared []corev1.ContainerPort) uint16 {
	if i := slices.IndexFunc(declared, func(p corev1.ContainerPort) bool { return p.Name == name }); i >= 0 {
		return uint16(declared[i].ContainerPort)
	}
	return 0
}

// probePort returns the port that a container's probe connects to, or 0.
func probePort(probe *corev1.Probe, c corev1.Container) uint16 {
	port := probeTarget(probe)
	if port.Type == intstr.String {
		return portNamed(port.StrVal, c.Ports)
	}
	return uint16(port.IntVal)
}

// probeTarget returns the name or number of the port that a probe connects to, or the number 0.
func probeTarget(probe *corev1.Probe) (port intstr.IntOrString) {
	switch {
	case probe == nil:
	case probe.HTTPGet != nil:
		port = probe.HTTPGet.Port
	case probe.TCPSocket != nil:
		port = probe.TCPSocket.Port
	case probe.GRPC != nil:
		port = intstr.FromInt32(probe.GRPC.Port)
	}
	return port
}

// parseQuietAfter returns zero for blank text.
func parseQuietAfter(text string) (time.Duration, error) {
	word := strings.ToLower(strings.Join(strings.Fields(strings.Trim(text, "\"' \r\n\ufeff")), ""))
	if word == "" {
		return 0, nil
	}
	after, err := time.ParseDuration(word)
	if err != nil || after < time.Second || after > 24*time.Hour {
		return 0, fmt.Errorf("%.64q is not a duration from 1s to 24h, such as 90s or 5m", text)
	}
	return after, nil
}
