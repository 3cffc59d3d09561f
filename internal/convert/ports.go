package convert

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"zaroz.dev/zaroz/api"
)

const (
	maxPortNameLength = 15
	maxPort           = 65535
	// The numbers declared for Passthrough ports are far enough apart that each gets its public number by itself.
	firstStandIn, standInStep = 50000, 100
)

// port is an entry of a GameServer's ports, with Agones' defaults.
type port struct {
	at, container    field
	policy           string
	protocols        []string
	number, hostPort int
}

func (p pod) readPort(at field) port {
	at.expect("name", "range", "portPolicy", "container", "containerPort", "hostPort", "protocol")
	out := port{
		at: at, container: p.game, policy: at.get("portPolicy").choice("Dynamic", "Static", "Passthrough", "None"),
		protocols: []string{at.get("protocol").choice("UDP", "TCP", "TCPUDP")},
		number:    at.get("containerPort").number(0, maxPort), hostPort: at.get("hostPort").number(0, maxPort),
	}
	if out.protocols[0] == "TCPUDP" {
		out.protocols = []string{"TCP", "UDP"}
	}
	if name := at.get("container"); name.text() != "" {
		out.container = find(name, slices.DeleteFunc(slices.Clone(p.containers), func(c field) bool {
			return strings.Contains(c.path, "initContainers") && c.get("restartPolicy").text() != "Always"
		}))
	}
	if at.get("range").text() != "default" {
		at.get("range").leaveOut("a node has one range of public ports")
	}
	switch {
	case out.number == 0 && (out.policy == "Dynamic" || out.policy == "Static"):
		at.get("containerPort").fail("is missing, and a %s port needs it", out.policy)
	case out.hostPort == 0 && out.policy == "Static":
		at.get("hostPort").fail("is missing, and a Static port needs it")
	case out.hostPort != 0 && out.policy != "Static":
		at.get("hostPort").leaveOut("only a Static port has a fixed number")
		out.hostPort = 0
	}
	return out
}

// declarePorts puts a GameServer's ports on their containers. It returns the Workload's publicPorts and portPolicy,
// either of which may be nil, and the name of a port to probe, or "".
func (p pod) declarePorts(list field) (publicPorts, portPolicy *yaml.Node, probed string) {
	var ports []port
	for _, at := range list.items() {
		ports = append(ports, p.readPort(at))
	}
	passthrough := slices.ContainsFunc(ports, func(port port) bool { return port.policy == "Passthrough" })
	if passthrough {
		portPolicy = toNode(api.PortsPassthrough)
	}
	if host := p.spec.get("hostNetwork"); passthrough && host.truth() {
		host.leaveOut("with it, a node would have room for only one unit")
		p.spec.remove("hostNetwork")
	}

	var public []string
	for _, port := range ports {
		if port.policy == "Passthrough" && port.number == 0 {
			port.number = p.freeNumber(ports)
		}
		if port.number == 0 {
			port.at.note("left out: it has no number")
			continue
		}
		for _, protocol := range port.protocols {
			declared := p.declare(port, protocol)
			name := declared.get("name").text()
			switch {
			case port.policy == "None":
				continue
			case passthrough && port.policy == "Static" && port.hostPort != port.number:
				port.at.note("%s keeps its hostPort, but is not among the public endpoints, since the Workload's other ports are passthrough", name)
				continue
			case passthrough && port.policy == "Dynamic":
				port.at.note("portPolicy applies to the whole Workload, so %s becomes passthrough too: listen on the number in /zaroz/ports/%[1]s, and aim no probe at it", name)
			case port.policy == "Passthrough":
				port.at.note("listen on the number in /zaroz/ports/%s; its containerPort is only a stand-in", name)
			}
			// Only the first is taken for the game's own. A port for RCON or a web page may close during a healthy match.
			if len(public) == 0 && protocol == "TCP" && port.container.node == p.game.node && (!passthrough || port.policy == "Static") {
				probed = name
			}
			p.published[declared.node] = true
			public = append(public, name)
		}
	}
	if len(public) > api.MaxPublicPorts {
		list.fail("these come to %d public ports, and a Workload has at most %d", len(public), api.MaxPublicPorts)
	}
	if len(public) > 0 {
		publicPorts = toNode(public)
		publicPorts.Style = yaml.FlowStyle
	}
	return publicPorts, portPolicy, probed
}

// declare returns the container's entry for a port. It completes one that is there already, unless that has another name,
// which a probe or a Service may use.
func (p pod) declare(port port, protocol string) field {
	agonesName, suffix := port.at.get("name").text(), ""
	if len(port.protocols) > 1 {
		suffix = "-" + strings.ToLower(protocol)
	}
	wanted := portName(agonesName, suffix)
	entries := port.container.get("ports").items()
	i := slices.IndexFunc(entries, func(entry field) bool {
		return !p.published[entry.node] && slices.Contains([]string{"", wanted}, entry.get("name").text()) && declaredNumber(entry) == port.number &&
			isProtocol(entry, protocol) && slices.Contains([]int{0, port.hostPort}, entry.get("hostPort").number(0, maxPort))
	})
	entry := port.at.child("", mapping("name", "", "containerPort", port.number, "protocol", protocol))
	if i >= 0 {
		entry = entries[i]
	} else {
		port.container.add("ports", entry.node)
	}
	name := wanted
	taken := func(other field) bool { return other.node != entry.node && other.get("name").text() == name }
	for n := 2; slices.ContainsFunc(p.ports(), taken); n++ {
		name = portName(agonesName, suffix+"-"+strconv.Itoa(n))
	}
	if name != agonesName+suffix && port.policy != "None" {
		port.at.note("the endpoint is named %s: a port needs a name of its own, with at most %d lower-case letters, digits and dashes", name, maxPortNameLength)
	}
	entry.set("name", name)
	if port.hostPort != 0 {
		entry.set("hostPort", port.hostPort)
	}
	return entry
}

// portName makes a container port's name from Agones' name, which may be any text.
func portName(text, suffix string) string {
	name := strings.Trim(notInNames.ReplaceAllString(strings.ToLower(text), "-"), "-")
	if name = shorten(cmp.Or(name, "game"), maxPortNameLength-len(suffix)); strings.Trim(name, "-0123456789") == "" {
		return portName("port-"+name, suffix)
	}
	return name + suffix
}

// ports returns the ports of all containers.
func (p pod) ports() (all []field) {
	for _, c := range p.containers {
		all = append(all, c.get("ports").items()...)
	}
	return all
}

func declaredNumber(entry field) int { return entry.get("containerPort").number(0, maxPort) }

func isProtocol(entry field, protocol string) bool {
	return strings.EqualFold(cmp.Or(entry.get("protocol").text(), "TCP"), protocol)
}

func (p pod) freeNumber(ports []port) int {
	n := firstStandIn
	for slices.ContainsFunc(p.ports(), func(entry field) bool { return declaredNumber(entry) == n }) ||
		slices.ContainsFunc(ports, func(port port) bool { return port.number == n }) {
		n += standInStep
	}
	return n
}
