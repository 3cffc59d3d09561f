//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"io"
	"math"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/require"
)

// prometheusAddress is on the control plane's host, which reaches the API server, the nodes and the pods.
const prometheusAddress = "127.0.0.1:19090"

// Prometheus is a real one, which scrapes the cluster every second.
type Prometheus struct {
	started time.Time
	web     http.Client
}

// StartPrometheus runs one with the configuration in deploy/monitoring, until the test ends. Only one can run at a time.
// It scrapes the controllers twice, so it always has two leaders' gauges, as any Prometheus has after a change of leader.
func StartPrometheus(t testing.TB) *Prometheus {
	t.Helper()
	shipped, err := os.ReadFile("../deploy/monitoring/prometheus.yaml")
	require.NoError(t, err)
	rules, err := filepath.Abs("../deploy/monitoring/alerts.yaml")
	require.NoError(t, err)
	dir := t.TempDir()
	// It runs outside the cluster, so it has no service account.
	config := "global: {scrape_interval: 1s}\n" + strings.NewReplacer(
		"[alerts.yaml]", "["+rules+"]",
		"\n  - role: pod\n", "\n  - role: pod\n    kubeconfig_file: "+filepath.Join(clusterDir, "kubeconfig")+"\n",
	).Replace(string(shipped))
	const controllers = "- job_name: zaroz-controller"
	_, job, found := strings.Cut(config, controllers)
	require.True(t, found)
	config += controllers + "-again" + job
	require.NoError(t, os.WriteFile(filepath.Join(dir, "prometheus.yaml"), []byte(config), 0o600))

	var log bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "./cluster.sh", "shell", "-c", `exec prometheus "$@"`, "prometheus",
		"--config.file="+filepath.Join(dir, "prometheus.yaml"), "--storage.tsdb.path="+dir, "--web.listen-address="+prometheusAddress)
	cmd.Stdout, cmd.Stderr = &log, &log
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // It has been killed.
		if t.Failed() {
			t.Logf("Prometheus' log:\n%s", &log)
		}
	})
	return &Prometheus{time.Now(), http.Client{
		Timeout: WaitTimeout, Transport: &http.Transport{DialContext: ControlPlane.DialContext, DisableKeepAlives: true},
	}}
}

// Peak returns the greatest value that a query has had since the start. The query must have given a number.
func (p *Prometheus) Peak(t require.TestingT, query string) float64 {
	var answer struct{ Result model.Matrix }
	p.get(t, "query_range", url.Values{
		"query": {query}, "step": {"1s"}, "start": {p.started.Format(time.RFC3339)}, "end": {time.Now().Format(time.RFC3339)},
	}, &answer)
	peak := math.Inf(-1)
	for _, series := range answer.Result {
		for _, sample := range series.Values {
			if value := float64(sample.Value); value > peak { // This skips NaN.
				peak = value
			}
		}
	}
	require.False(t, math.IsInf(peak, 0), "%s gives no number", query)
	return peak
}

// LabelValues returns a label's values among the series that a selector matches.
func (p *Prometheus) LabelValues(t require.TestingT, selector, label string) (values []string) {
	p.get(t, "label/"+label+"/values", url.Values{"match[]": {selector}}, &values)
	return values
}

func (p *Prometheus) get(t require.TestingT, path string, parameters url.Values, data any) {
	response, err := p.web.Get("http://" + prometheusAddress + "/api/v1/" + path + "?" + parameters.Encode())
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, "%v: %s", parameters, body)
	require.NoError(t, json.Unmarshal(body, &struct{ Data any }{data}))
}
