//go:build e2e

package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
)

// dashboard is the part of a Grafana dashboard that holds queries.
type dashboard struct {
	Templating struct {
		List []struct{ Name, Type, Query, AllValue string }
	}
	Panels []struct {
		Type, Title string
		Targets     []struct {
			Expr    string
			Instant bool
		}
	}
}

func TestEachQueryOfTheDashboardGivesNumbers(t *testing.T) {
	t.Parallel()
	ns, prometheus := NewNamespace(t), StartPrometheus(t)
	// A rate needs a scrape from before the event.
	awaitScraped := func(query string, atLeast float64) {
		t.Helper()
		query = strings.ReplaceAll(query, "OURS", `workload_namespace="`+ns.Name+`"`)
		Eventually(t, func(c *assert.CollectT) { assert.GreaterOrEqual(c, prometheus.Peak(c, query), atLeast) }, query)
	}
	w := fragileWorkload("arena", 0)
	w.Spec.DrainTimeout = "3s"
	ns.Create(w)
	awaitScraped("count(zaroz_flow_capacity)", float64(len(Nodes)))
	awaitScraped("count(zaroz_controller_leading)", 4)
	awaitScraped("count(zaroz_unit_start_duration_seconds_count{OURS})", 2)

	// One unit starts, has a match that is released and another with two players, and drains until its deadline.
	ns.Edit(w, func() { w.Spec.Replicas = new(int32(1)) })
	unit, matchmaker := ns.AwaitPool(w)[0], ns.Matchmaker()
	awaitScraped(`zaroz_workload_units{state="free", OURS}`, 1)
	byService := Route{Client, TCP, ns.Expose(ArenaService("arena")).NodePort(unit.Node(), IPv4, TCP)}
	var visitor *Player
	Eventually(t, func(c *assert.CollectT) {
		var err error
		visitor, _, err = byService.Join()
		require.NoError(c, err)
	})
	awaitScraped("zaroz_unit_players{OURS}", 1)
	visitor.Leave()
	// A short connection counts for some seconds more, and would add to the match's players.
	awaitScraped("resets(zaroz_unit_players{OURS}[5m])", 1)
	matchmaker.Allocate("first", "")
	awaitScraped(`zaroz_workload_units{state="allocated", OURS}`, 1)
	awaitScraped(`count(zaroz_allocations_ended_total{OURS})`, 1)
	awaitScraped(`zaroz_api_request_duration_seconds_count{call="allocate", code="200", instance="`+ns.Controllers()[0].Name+`"}`, 1)
	matchmaker.Call(http.StatusNoContent, http.MethodDelete, "/allocations/first", "")
	matchmaker.Allocate("second", "")
	players := ConnectPlayers(t, 2, Route{Client, UDP, publicAddr(unit, "game", IPv4)})
	awaitScraped("zaroz_unit_players{OURS}", 2)
	players.Finish()

	// One Service has no unit for a player, and another does not let it in.
	closed := loadBalancer("arena")
	closed.Name, closed.Spec.LoadBalancerSourceRanges = "closed", []string{"192.0.2.0/24"}
	routes := []Route{
		{Client, UDP, ns.Expose(ArenaService("nobody")).NodePort(1, IPv4, UDP)},
		{Client, UDP, ns.Expose(closed).LoadBalancer(1, IPv4)},
	}
	Eventually(t, func(c *assert.CollectT) {
		for _, route := range routes {
			if player, _, err := route.join(time.Second); !assert.Error(c, err) {
				player.Leave()
			}
		}
		assert.Positive(c, prometheus.Peak(c, `increase(zaroz_refusals_total{reason="no_unit", instance="n1"}[1m])`))
		assert.Positive(c, prometheus.Peak(c, `increase(zaroz_drops_total{reason="source_range", instance="n1"}[1m])`))
	})
	scaleToZero(ns, w)
	awaitGone(ns, unit.Name, &corev1.Pod{})
	awaitScraped(`zaroz_drains_ended_total{outcome="deadline", reason="`+string(api.DrainScaleDown)+`", OURS}`, 1)

	var board dashboard
	data, err := os.ReadFile("../deploy/chart/files/monitoring/dashboard.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &board))
	// Each query runs once as the dashboard opens, and once with a value picked in each menu.
	picked := map[string]string{"namespace": ns.Name, "workload": "arena", "node": "(n1|" + unit.Node().Name() + ")"}
	withAll, withPicks := []string{"$__rate_interval", "30s"}, []string{"$__rate_interval", "30s"}
	for _, variable := range board.Templating.List {
		if variable.Type != "query" {
			continue
		}
		call := regexp.MustCompile(`^label_values\((.+), (\w+)\)$`).FindStringSubmatch(strings.NewReplacer(withPicks...).Replace(variable.Query))
		require.NotNil(t, call, variable.Query)
		require.Contains(t, picked, variable.Name)
		assert.Regexp(t, "(?m)^"+picked[variable.Name]+"$", strings.Join(prometheus.LabelValues(t, call[1], call[2]), "\n"), "the menu %s", variable.Name)
		withAll, withPicks = append(withAll, "$"+variable.Name, variable.AllValue), append(withPicks, "$"+variable.Name, picked[variable.Name])
	}

	// Other tests run meanwhile, so only the panels that the namespace filters have exact peaks.
	exact := map[string]float64{
		"Players": 2, "Players by workload": 2, "Players per unit": 2, "Allocated units": 1, "Free units": 1, "Free units by workload": 1,
		"Pool units": 1, "Matches that nobody came to": 0,
	}
	// A scrape may miss what lasts a few seconds, and this test neither relays a flow nor fills a table.
	mayBeZero := regexp.MustCompile(`^(Pending allocations|Draining units.*|Relayed flows|Use of the flow table|Other datapath events a second)$`)
	for _, panel := range board.Panels {
		require.Equal(t, panel.Type == "row", len(panel.Targets) == 0, "the queries of %s", panel.Title)
		want, isExact := exact[panel.Title]
		delete(exact, panel.Title)
		for _, target := range panel.Targets {
			assert.Equal(t, panel.Type == "stat", target.Instant, "%s: over a range, a stat shows a series that has ended", panel.Title)
			Eventually(t, func(c *assert.CollectT) {
				prometheus.Peak(c, strings.NewReplacer(withAll...).Replace(target.Expr))
				if peak := prometheus.Peak(c, strings.NewReplacer(withPicks...).Replace(target.Expr)); isExact {
					assert.Equal(c, want, peak)
				} else if !mayBeZero.MatchString(panel.Title) {
					assert.Positive(c, peak)
				}
			}, "the panel %s: %s", panel.Title, target.Expr)
		}
	}
	assert.Empty(t, exact, "panels that the dashboard lacks")
}
