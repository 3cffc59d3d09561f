//go:build e2e

package e2e

import (
	"net/netip"
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMetricsMatchTheAlertRulesAndTheDocs(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	workload := ArenaWorkload(1)
	ns.Create(workload)
	unit := ns.AwaitPool(workload)[0]
	ns.Matchmaker().Allocate("match", "")
	ConnectPlayers(t, 1, Route{Client, UDP, publicAddr(unit, "game", IPv4)})
	Eventually(t, func(c *assert.CollectT) {
		var pages string
		for _, controller := range ns.Controllers() {
			pages += fetchPage(c, controller.metricsAddr(), "/metrics")
		}
		assert.Regexp(c, `zaroz_unit_players\{unit="`+unit.Name+`".*\} 1\n`, pages)
	})

	targets := []netip.AddrPort{netip.AddrPortFrom(unit.Node().Addr(IPv4), 9747)}
	for _, controller := range ns.Controllers() {
		targets = append(targets, controller.metricsAddr())
	}
	var scraped string
	for _, target := range targets {
		fetchPage(t, target, "/healthz")
		scraped += fetchPage(t, target, "/metrics")
	}
	found := func(pattern string) bool { return regexp.MustCompile("(?m)^" + pattern).MatchString(scraped) }
	assert.True(t, found(`zaroz_units\{state="InSet"\} [1-9]`), "the unit is counted")
	assert.True(t, found(`zaroz_signal_duration_seconds_count [1-9]`), "its signal is counted")
	assert.NotContains(t, fetchPage(t, targets[0], "/metrics"), unit.Name, "the node's open port names no unit")

	rules, err := os.ReadFile("../deploy/monitoring/alerts.yaml")
	require.NoError(t, err)
	manual, err := os.ReadFile("../docs/operating.md")
	require.NoError(t, err)
	all := func(pattern, text string) [][]string {
		matches := regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1)
		require.NotEmpty(t, matches, pattern)
		return matches
	}
	for _, m := range all(`((?:zaroz|controller_runtime)_\w+)(\{[^}]*\})?`, string(rules)) {
		assert.True(t, found(m[1]+"[ {]"), "the rules use %s", m[1])
		for _, label := range regexp.MustCompile(`\w+="\w+"`).FindAllString(m[2], -1) {
			assert.True(t, found(m[1]+`\{.*`+label), "the rules use %s with %s", m[1], label)
		}
	}
	for _, m := range all("(?m)^\\| `(zaroz_\\w+)`", string(manual)) {
		assert.True(t, found("# TYPE "+m[1]+" "), "the manual lists %s", m[1])
	}
	for _, m := range append(all(`# TYPE (zaroz_\w+)`, scraped), all(`alert: (\w+)`, string(rules))...) {
		assert.True(t, regexp.MustCompile("`"+m[1]+"`").Match(manual), "the manual lacks %s", m[1])
	}
}
