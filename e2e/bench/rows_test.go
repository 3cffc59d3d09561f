//go:build bench

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/e2e"
)

type row struct {
	name    string
	measure func(*testing.T, *testCluster)
}

// Each list of rows shares a cluster. The rows of the third list share a pool that only grows, so their order
// matters.
var rowsByCluster = [][]row{
	{{"load", apiLoad}},
	{
		{"signal", signalAlone}, {"flood", signalBesideFlood}, {"leak", leak}, {"report", report},
		{"allocation", allocation}, {"backfill", backfill},
		{"shield", shield}, {"traffic", traffic}, {"bystander", bystander}, {"players", players}, {"fastpath", fastPath},
	},
	{
		{"start", start}, {"memory", memoryAtSmallPool}, {"burst", burst}, {"memory", memoryAtLargePool}, {"rest", rest},
		{"signal", signalInLargePool}, {"scale", scale},
	},
	{{"scale-up", scaleUp}},
	{{"services", amongManyServices}},
	{{"fleet", fleet}},
	{{"list", listPages}},
}

// output is the folder for the probe's binary, the table and the plot.
const output = "../bin/bench"

func TestBench(t *testing.T) {
	t.Chdir("..") // the harness looks for cluster.sh there
	t.Setenv("CLUSTER_PROXY_MODE", "both")
	wanted := chosenRows(t)
	buildProbe(t)

	var results results
	for _, rows := range rowsByCluster {
		rows = slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !slices.Contains(wanted, r.name) })
		if len(rows) == 0 {
			continue
		}
		var up bool
		t.Run("cluster", func(t *testing.T) {
			e2e.FreshCluster(t)
			loadProbe(t)
			up = true
			s := &testCluster{results: &results, t: t}
			for _, r := range rows {
				results.row = r.name
				t.Run(r.name, func(t *testing.T) { r.measure(t, s) })
			}
		})
		require.True(t, up, "no row can be measured without a cluster")
		require.NoError(t, os.WriteFile(filepath.Join(output, "results.md"), []byte(results.table()), 0o644))
		require.NoError(t, os.WriteFile(filepath.Join(output, "performance.svg"), []byte(results.plot()), 0o644))
	}
	fmt.Printf("\n%s\nThis table and its plot are in bin/bench.\n", results.table())
}

func loadProbe(t *testing.T) {
	e2e.Cluster(t, "image", probeImage, `["/probe"]`, filepath.Dir(probePath))
}

// chosenRows reads ROWS. Empty means all.
func chosenRows(t *testing.T) []string {
	var all []string
	for _, r := range slices.Concat(rowsByCluster...) {
		if !slices.Contains(all, r.name) {
			all = append(all, r.name)
		}
	}
	chosen := strings.Fields(strings.ReplaceAll(strings.ToLower(os.Getenv("ROWS")), ",", " "))
	for _, name := range chosen {
		if !slices.Contains(all, name) {
			t.Fatalf("ROWS names %q: choose from %s", name, strings.Join(all, ", "))
		}
	}
	if len(chosen) == 0 {
		return all
	}
	return chosen
}
