//go:build bench

package bench

import (
	"bytes"
	"slices"
	"testing"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/e2e"
)

// ledger is the API server's own count of what it was asked.
type ledger map[string]*dto.MetricFamily

func readLedger(t *testing.T) ledger {
	text, err := e2e.Clientset.RESTClient().Get().AbsPath("/metrics").DoRaw(t.Context())
	require.NoError(t, err)
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(text))
	require.NoError(t, err)
	require.Contains(t, families, "apiserver_request_total")
	return families
}

// sum adds up the samples whose labels each have one of the given values.
func (l ledger) sum(name string, want map[string][]string) (sum float64) {
	for _, m := range l[name].GetMetric() {
		if !slices.ContainsFunc(m.GetLabel(), func(label *dto.LabelPair) bool {
			values := want[label.GetName()]
			return values != nil && !slices.Contains(values, label.GetValue())
		}) {
			sum += m.GetCounter().GetValue() + m.GetGauge().GetValue()
		}
	}
	return sum
}

// The kinds that an agent can write, and all that the controller writes on a unit's behalf.
var (
	agentKinds = []string{"units", "pods", "events"}
	unitKinds  = []string{"units", "pods", "allocations", "workloads", "endpointslices"}
)

// writes counts refused ones too, whoever sent them.
func (l ledger) writes(kinds ...string) float64 {
	return l.sum("apiserver_request_total", map[string][]string{"resource": kinds, "verb": {"POST", "PUT", "PATCH", "APPLY", "DELETE"}})
}

func (l ledger) watches(kinds ...string) float64 {
	return l.sum("apiserver_longrunning_requests", map[string][]string{"resource": kinds, "verb": {"WATCH"}})
}
