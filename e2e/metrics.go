//go:build e2e

package e2e

import (
	"io"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/require"
)

// Metrics is one scrape of a /metrics page, by metric name.
type Metrics map[string]*dto.MetricFamily

// Labels selects samples: each label must have one of the given values.
type Labels map[string][]string

func parseMetrics(t testing.TB, page string) Metrics {
	t.Helper()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(page))
	require.NoError(t, err)
	return families
}

// APIServerMetrics scrapes the API server.
func APIServerMetrics(t testing.TB) Metrics {
	t.Helper()
	page, err := Clientset.RESTClient().Get().AbsPath("/metrics").DoRaw(t.Context())
	require.NoError(t, err)
	metrics := parseMetrics(t, string(page))
	require.NotNil(t, metrics["apiserver_request_total"])
	return metrics
}

// Sum adds up the selected samples of a counter or a gauge.
func (m Metrics) Sum(name string, want Labels) (sum float64) {
	differs := func(label *dto.LabelPair) bool {
		values := want[label.GetName()]
		return values != nil && !slices.Contains(values, label.GetValue())
	}
	for _, sample := range m[name].GetMetric() {
		if !slices.ContainsFunc(sample.GetLabel(), differs) {
			sum += sample.GetCounter().GetValue() + sample.GetGauge().GetValue()
		}
	}
	return sum
}

// fetchPage returns the body of a 200 answer.
func fetchPage(t require.TestingT, address netip.AddrPort, path string) string {
	web := http.Client{Timeout: WaitTimeout, Transport: &http.Transport{DialContext: ControlPlane.DialContext, DisableKeepAlives: true}}
	response, err := web.Get("http://" + address.String() + path)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, "%s", body)
	return string(body)
}

// metricsAddr is where a controller's pod serves /metrics and /healthz.
func (p *Pod) metricsAddr() netip.AddrPort { return netip.AddrPortFrom(p.Addr(IPv4), 8080) }
