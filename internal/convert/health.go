package convert

import (
	"cmp"
	"math"

	"go.yaml.in/yaml/v3"
)

// Health says what takes the place of Agones' health checks, in which the program pings the SDK sidecar.
type Health string

// The kinds of health check.
const (
	// HealthPort probes the game server's first public port, if that is TCP and there is a health block. The program needs no change.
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
	// startSeconds is how long a probe may take to pass for the first time. It equals a Workload's default startTimeout.
	startSeconds = 30 * 60
)

// carryHealth turns a GameServer's health block, which may be absent, into a liveness probe. tcp names the port
// that can be probed, if there is one.
func (p pod) carryHealth(health field, mode Health, tcp string) {
	health.expect("disabled", "initialDelaySeconds", "periodSeconds", "failureThreshold")
	setting := func(key string, fallback int) int {
		return cmp.Or(max(health.get(key).number(math.MinInt32, math.MaxInt32), 0), fallback)
	}
	delay, period, failures := setting("initialDelaySeconds", 5), setting("periodSeconds", 5), setting("failureThreshold", 3)
	// The startup probe keeps a server that can never pass from becoming ready, so no match ends with it. It also lets
	// the server load first.
	probe := func(handler string, target *yaml.Node) {
		if !p.game.get("startupProbe").isSet() {
			p.game.set("startupProbe", mapping(handler, target, "periodSeconds", 1, "timeoutSeconds", period, "failureThreshold", startSeconds))
		}
		p.game.set("livenessProbe", mapping(handler, target, "initialDelaySeconds", delay, "periodSeconds", period, "timeoutSeconds", period, "failureThreshold", failures))
	}
	if own := p.game.get("livenessProbe"); own.get("httpGet", "path").text() == "/gshealthz" {
		own.leaveOut("it asks the SDK sidecar")
		p.game.remove("livenessProbe")
	}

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
		probe("exec", mapping("command", []string{"rm", healthFile}))
		health.note("create the file %s in place of each call of Health, or the unit does not become ready; the image needs rm", healthFile)
	case tcp != "" && len(health.keys()) > 0:
		probe("tcpSocket", mapping("port", tcp))
		health.note("it becomes a probe of the TCP port %s, which must be open before the unit is ready, and stay open; to go on pinging, use --health=file", tcp)
	default:
		health.note("no probe replaces the ping that Agones expects every %d s, so a server that hangs is not ended; to go on pinging, use --health=file", period)
	}
}
