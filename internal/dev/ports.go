package dev

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/node/ports"
	"zaroz.dev/zaroz/unitdir"
)

// DefaultHost is the host of the public endpoints, unless Options name another.
const DefaultHost = "127.0.0.1"

var (
	portSyntax = regexp.MustCompile(`^([^=:]+)[=:](\d+)(?:/(tcp|udp))?$`)
	// portSigns matches the signs within a port, with the blanks around them.
	portSigns = regexp.MustCompile(` ?([=:/]) ?`)
)

// parsePorts reads a list of NAME=NUMBER/PROTOCOL, and refuses what a cluster would. As there, the default is TCP.
func parsePorts(text string) (list []ports.Port, err error) {
	text = strings.Join(strings.Fields(strings.NewReplacer(",", " ", `"`, " ", "'", " ").Replace(strings.ToLower(text))), " ")
	for word := range strings.FieldsSeq(portSigns.ReplaceAllString(text, "$1")) {
		match := portSyntax.FindStringSubmatch(word)
		if match == nil {
			return nil, fmt.Errorf("bad port %.64q: write a name, a number and udp or tcp, such as game=7777/udp", word)
		}
		number, err := strconv.ParseUint(match[2], 10, 16)
		switch faults := validation.IsValidPortName(match[1]); {
		case len(faults) > 0:
			return nil, fmt.Errorf("bad port %.64q: in Kubernetes its name %s", word, faults[0])
		case err != nil || number == 0:
			return nil, fmt.Errorf("bad port %.64q: ports go from 1 to 65535", word)
		case slices.ContainsFunc(list, func(p ports.Port) bool { return p.Name == match[1] }):
			return nil, fmt.Errorf("two ports are named %s: each needs its own name, even on one number", match[1])
		}
		list = append(list, ports.Port{Name: match[1], Protocol: strings.ToUpper(cmp.Or(match[3], "tcp")), Container: uint16(number)})
	}
	return list, nil
}

// openPorts gives the unit its public endpoints as a node would. Unless the program listens on them itself, they are
// forwarded to its container ports until closeAll is called.
func openPorts(o Options, c *console) (endpoints []unitdir.Endpoint, closeAll func(), err error) {
	policy, err := api.ParsePortPolicy(o.PortPolicy)
	if err != nil {
		return nil, nil, fmt.Errorf("--port-policy: %w", err)
	}
	host, err := ports.ParseHost(o.PublicHost)
	if err != nil {
		return nil, nil, fmt.Errorf("--public-host: %w", err)
	}
	host = cmp.Or(host, DefaultHost)
	request := ports.Request{Passthrough: policy == api.PortsPassthrough}
	if request.Ports, err = parsePorts(strings.Join(o.PublicPorts, " ")); err != nil {
		return nil, nil, fmt.Errorf("--public-port: %w", err)
	}
	if request.Passthrough && len(request.Ports) == 0 {
		return nil, nil, errors.New("--port-policy: passthrough applies to public ports, and there is no --public-port")
	}
	for _, p := range request.Ports {
		if !request.Passthrough {
			request.Avoid = append(request.Avoid, p.Container) // Here the program shares its network with the node.
		}
	}
	result := ports.NewTable(cmp.Or(o.PortRange, ports.DefaultRange)).Assign("dev", request)
	if result.Fault != "" {
		return nil, nil, errors.New(result.Fault)
	}

	var open []io.Closer
	closeAll = func() {
		for _, socket := range open {
			_ = socket.Close() // The run is over.
		}
	}
	for _, p := range result.Ports {
		endpoints = append(endpoints, unitdir.Endpoint{Name: p.Name, Protocol: p.Protocol, Host: host, Port: int(p.Public)})
		listensOn := p.Public
		if !request.Passthrough {
			socket, err := forward(p, listenAddress(host))
			if err != nil {
				closeAll()
				return nil, nil, fmt.Errorf("open the public port %s: %w", p.Name, err)
			}
			open, listensOn = append(open, socket), p.Container
		}
		c.printf("public port %s: %s/%s leads to the program's port %d", p.Name, net.JoinHostPort(host, strconv.Itoa(int(p.Public))), p.Protocol, listensOn)
	}
	return endpoints, closeAll, nil
}

// listenAddress returns "", for every address, only if the host is meant for other machines.
func listenAddress(host string) string {
	if addr, err := netip.ParseAddr(host); host == "localhost" || err == nil && addr.IsLoopback() {
		return host
	}
	return ""
}
