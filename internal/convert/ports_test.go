package convert

import "testing"

func TestPorts(t *testing.T) {
	ports := func(public, declared string) map[string]string {
		return map[string]string{"spec.publicPorts": public, "game.ports": declared}
	}
	check(t, map[string]row{
		"UDP is the default": {
			in: fleet("", "ports: [{name: game, containerPort: 7777, range: default}],"+plain), want: ports("[game]", "[{name: game, containerPort: 7777, protocol: UDP}]"),
		},
		"TCPUDP": {
			in:   fleet("", "ports: [{name: game, containerPort: 1, protocol: tcpudp}],"+plain),
			want: ports("[game-tcp, game-udp]", "[{name: game-tcp, containerPort: 1, protocol: TCP}, {name: game-udp, containerPort: 1, protocol: UDP}]"),
		},
		"Static, None and a range": {
			in: fleet("", `ports: [{name: a, portPolicy: Static, containerPort: 1, hostPort: 2}, {name: b, portPolicy: None, containerPort: 3},
			{name: c, portPolicy: None}, {name: d, containerPort: 4, hostPort: 5, range: high}],`+plain),
			want:  ports("[a, d]", "[{name: a, containerPort: 1, hostPort: 2, protocol: UDP}, {name: b, containerPort: 3, protocol: UDP}, {name: d, containerPort: 4, protocol: UDP}]"),
			notes: []string{"ports[3].range", "ports[3].hostPort", "ports[2]: left out"},
		},
		"names that a pod refuses": {
			in: fleet("", `ports: [{containerPort: 1}, {containerPort: 2}, {name: Query_Port, containerPort: 3}, {name: 7777, containerPort: 4},
			{name: the-voice--chat-port, containerPort: 5, protocol: TCPUDP}, {name: "on", containerPort: 6}],`+plain),
			want:  map[string]string{"spec.publicPorts": "[game, game-2, query-port, port-7777, the-voice-c-tcp, the-voice-c-udp, 'on']"},
			notes: []string{"named game:", "named game-2", "named query-port", "named port-7777", "named the-voice-c-tcp", "named the-voice-c-udp"},
		},
		"a port that the container declares too": {
			in: fleet("", "ports: [{name: a, containerPort: 1}, {name: b, containerPort: 2, protocol: TCP}],"+
				withContainer("ports: [{name: a, containerPort: 1, protocol: UDP}, {containerPort: 2}],")),
			want: ports("[a, b]", "[{name: a, containerPort: 1, protocol: UDP}, {name: b, containerPort: 2}]"),
		},
		"the container's own ports stay as they are": {
			in: fleet("", "ports: [{name: a, containerPort: 1}, {name: b, containerPort: 2, protocol: TCP}],"+
				withContainer("ports: [{name: a, containerPort: 1}, {name: http, containerPort: 2}],")),
			want: ports("[a-2, b]", `[{name: a, containerPort: 1}, {name: http, containerPort: 2},
			{name: a-2, containerPort: 1, protocol: UDP}, {name: b, containerPort: 2, protocol: TCP}]`),
			notes: []string{"named a-2"},
		},
		"a port of a native sidecar": {
			in: fleet("", "ports: [{name: a, container: proxy, containerPort: 1}],"+withPod("initContainers: [{name: proxy, image: a, restartPolicy: Always}],")),
			want: map[string]string{
				"spec.publicPorts": "[a]", "game.ports": "null", "pod.initContainers.0.ports": "[{name: a, containerPort: 1, protocol: UDP}]",
			},
		},
		"Passthrough": {
			in: fleet("", "ports: [{name: a, portPolicy: Passthrough, protocol: TCPUDP}, {name: b, portPolicy: Passthrough}],"+withContainer("ports: [{containerPort: 50000}],")),
			want: map[string]string{"spec.portPolicy": "passthrough", "game.ports": `[{containerPort: 50000}, {name: a-tcp, containerPort: 50100, protocol: TCP},
			{name: a-udp, containerPort: 50100, protocol: UDP}, {name: b, containerPort: 50200, protocol: UDP}]`},
			notes: []string{"/zaroz/ports/a-tcp", "/zaroz/ports/a-udp", "/zaroz/ports/b"},
		},
		"Passthrough among others": {
			in: fleet("", `ports: [{name: a, portPolicy: Passthrough}, {name: b, containerPort: 1},
			{name: c, portPolicy: Static, containerPort: 2, hostPort: 2}, {name: d, portPolicy: Static, containerPort: 3, hostPort: 4}],`+plain),
			want:  map[string]string{"spec.publicPorts": "[a, b, c]", "game.ports.3.hostPort": "4"},
			notes: []string{"/zaroz/ports/a", "b becomes passthrough too", "d keeps its hostPort"},
		},
		"Passthrough on the node's network": {
			in:   fleet("", "ports: [{name: a, portPolicy: Passthrough}],"+withPod("hostNetwork: true,")),
			want: map[string]string{"pod.hostNetwork": "null"}, notes: []string{"hostNetwork: left out", "/zaroz/ports/a"},
		},
		"Static on the node's network": {
			in:   fleet("", "ports: [{name: a, portPolicy: Static, containerPort: 1, hostPort: 1}],"+withPod("hostNetwork: true,")),
			want: map[string]string{"pod.hostNetwork": "true", "spec.portPolicy": "null"},
		},
	})
}

func TestHealth(t *testing.T) {
	const (
		udp   = "ports: [{name: a, containerPort: 1}],"
		both  = "ports: [{name: a, containerPort: 1, protocol: TCPUDP}],"
		block = "health: {initialDelaySeconds: 30, periodSeconds: 7, failureThreshold: 2},"
		times = "initialDelaySeconds: 30, periodSeconds: 7, timeoutSeconds: 7, failureThreshold: 2"
		ping  = "exec: {command: [rm, /run/health/ping]}"
	)
	none := map[string]string{"game.livenessProbe": "null", "game.startupProbe": "null", "pod.volumes": "null"}
	check(t, map[string]row{
		"a TCP port": {health: HealthPort, in: fleet("", both+block+plain), notes: []string{"a probe of the TCP port a-tcp"}, want: map[string]string{
			"game.livenessProbe": "{tcpSocket: {port: a-tcp}, " + times + "}",
			"game.startupProbe":  "{tcpSocket: {port: a-tcp}, periodSeconds: 1, timeoutSeconds: 7, failureThreshold: 1800}",
		}},
		"a startup probe of its own": {
			health: HealthPort, in: fleet("", both+block+withContainer("startupProbe: {exec: {command: [a]}},")),
			want: map[string]string{"game.startupProbe": "{exec: {command: [a]}}"}, notes: []string{"a probe of the TCP port"},
		},
		"only UDP": {health: HealthPort, in: fleet("", udp+block+plain), want: none, notes: []string{"every 7 s, so a server that hangs is not ended"}},
		"no block": {health: HealthPort, in: fleet("", both+plain), want: none, notes: []string{"every 5 s"}},
		"a TCP port that may be closed": {
			health: HealthPort, in: fleet("", udp+block+withContainer("ports: [{name: debug, containerPort: 2}],")), want: none, notes: []string{"--health=file"},
		},
		"a TCP port beside the game's": {
			health: HealthPort, in: fleet("", "ports: [{name: a, containerPort: 1}, {name: rcon, containerPort: 2, protocol: TCP}],"+block+plain),
			want: none, notes: []string{"--health=file"},
		},
		"a sidecar's TCP port": {
			health: HealthPort,
			in:     fleet("", "ports: [{name: a, container: proxy, containerPort: 1, protocol: TCP}],"+block+withPod("initContainers: [{name: proxy, image: a, restartPolicy: Always}],")),
			want:   none, notes: []string{"--health=file"},
		},
		"a passthrough port": {
			health: HealthPort, in: fleet("", "ports: [{name: a, portPolicy: Passthrough, protocol: TCP}],"+block+plain),
			want: none, notes: []string{"/zaroz/ports/a", "--health=file"},
		},
		"a file, which a sidecar may create": {
			health: HealthFile, in: fleet("", udp+block+withPod("initContainers: [{name: watcher, image: a, restartPolicy: Always}],")),
			want: map[string]string{
				"game.livenessProbe": "{" + ping + ", " + times + "}", "pod.volumes": "[{name: zaroz-health, emptyDir: {}}]",
				"game.startupProbe":             "{" + ping + ", periodSeconds: 1, timeoutSeconds: 7, failureThreshold: 1800}",
				"game.volumeMounts.0.mountPath": "/run/health", "pod.initContainers.0.volumeMounts.0.mountPath": "/run/health",
			},
			notes: []string{"create the file /run/health/ping"},
		},
		"Agones' defaults": {
			health: HealthFile, in: fleet("", "health: {disabled: no, periodSeconds: 0},"+plain), notes: []string{"create the file"},
			want: map[string]string{"game.livenessProbe": "{" + ping + ", initialDelaySeconds: 5, periodSeconds: 5, timeoutSeconds: 5, failureThreshold: 3}"},
		},
		"disabled": {health: HealthFile, in: fleet("", both+"health: {disabled: True},"+plain), want: none},
		"none":     {health: HealthNone, in: fleet("", both+block+plain), want: none, notes: []string{"you asked for no probe"}},
		"a liveness probe of its own": {
			health: HealthFile, in: fleet("", block+withContainer("livenessProbe: {exec: {command: [a]}},")),
			want: map[string]string{"game.livenessProbe": "{exec: {command: [a]}}"}, notes: []string{"a livenessProbe of its own"},
		},
		"a probe of the SDK sidecar": {
			health: HealthPort, in: fleet("", withContainer("livenessProbe: {httpGet: {path: /gshealthz, port: 8080}},")),
			want: none, notes: []string{"it asks the SDK sidecar", "--health=file"},
		},
	})
}
