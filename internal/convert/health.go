package convert

import (
	"cmp"
	"math"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Health says what takes the place of Agones' health checks, in which the program pings the SDK sidecar.
type Health string

// The kinds of health check.
const (
	// HealthPort probes a TCP port of the game server, if it has one and a health block. The program needs no change.
	HealthPort Health = "port"
	// HealthFile has the program create a file for each ping, which a probe removes. It works for UDP too, and sees a hang.
	HealthFile Health = "file"
	// HealthNone adds no probe.
	HealthNone Health = "none"
)

const (
	healthVolume = "zaroz-health"
	healthFolder = "/run/health"
	healthFile   = healthFolder + "/ping"
	// startSeconds is how long the port may take to open. It equals a Workload's default startTimeout.
	startSeconds = 30 * 60
)

// carryHealth turns a GameServer's health block, which may be absent, into a liveness probe.
func (p pod) carryHealth(health field, mode Health) {
	health.expect("disabled", "initialDelaySeconds", "periodSeconds", "failureThreshold")
	setting := func(key string, fallback int) int {
		return cmp.Or(max(health.get(key).number(math.MinInt32, math.MaxInt32), 0), fallback)
	}
	delay, period, failures := setting("initialDelaySeconds", 5), setting("periodSeconds", 5), setting("failureThreshold", 3)
	probe := func(handler string, target *yaml.Node) *yaml.Node {
		return mapping(handler, target, "initialDelaySeconds", delay, "periodSeconds", period, "timeoutSeconds", period, "failureThreshold", failures)
	}
	if own := p.game.get("livenessProbe"); own.get("httpGet", "path").text() == "/gshealthz" {
		own.leaveOut("it asks the SDK sidecar")
		p.game.remove("livenessProbe")
	}
	tcp := slices.IndexFunc(p.game.get("ports").items(), func(entry field) bool {
		return p.published[entry.node] && isProtocol(entry, "TCP")
	})

	switch {
	case health.get("disabled").truth():
	case p.game.get("livenessProbe").isSet():
		health.leaveOut("the container has a livenessProbe of its own, which Agones prefers too")
	case mode == HealthNone:
		health.leaveOut("you asked for no probe")
	case mode == HealthFile:
		p.spec.add("volumes", mapping("name", healthVolume, "emptyDir", mapping()))
		for _, c := range p.containers {
			mount(c, healthVolume, healthFolder)
		}
		p.game.set("livenessProbe", probe("exec", mapping("command", []string{"rm", healthFile})))
		health.note("create the file %s in place of each call of Health, or the unit is ended; the image needs rm", healthFile)
	case tcp >= 0 && len(health.keys()) > 0:
		name := p.game.get("ports").items()[tcp].get("name").text()
		// A program can ping while it loads, long before it listens.
		if !p.game.get("startupProbe").isSet() {
			p.game.set("startupProbe", mapping("tcpSocket", mapping("port", name), "periodSeconds", 1, "failureThreshold", startSeconds))
		}
		p.game.set("livenessProbe", probe("tcpSocket", mapping("port", name)))
		health.note("it becomes a probe of the TCP port %s, which must be open before the unit is ready, and stay open; to go on pinging, use --health=file", name)
	default:
		health.note("no probe replaces the ping that Agones expects every %d s, so a server that hangs is not ended; to go on pinging, use --health=file", period)
	}
}
