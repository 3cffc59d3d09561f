//go:build bench

package bench

import (
	"testing"

	"zaroz.dev/zaroz/e2e"
)

// apiRequests is the API server's own count of the requests that it has had.
type apiRequests struct{ e2e.Metrics }

func readAPIRequests(t *testing.T) apiRequests { return apiRequests{e2e.APIServerMetrics(t)} }

// agentKinds are the resources that an agent can write, and unitKinds all that are written on a unit's behalf.
var (
	agentKinds = []string{"units", "pods", "events"}
	unitKinds  = []string{"units", "pods", "allocations", "workloads", "endpointslices"}
)

// writes counts the writes of every client, including those that were refused.
func (r apiRequests) writes(kinds ...string) float64 {
	return r.Sum("apiserver_request_total", e2e.Labels{"resource": kinds, "verb": {"POST", "PUT", "PATCH", "APPLY", "DELETE"}})
}

func (r apiRequests) watches(kinds ...string) float64 {
	return r.Sum("apiserver_longrunning_requests", e2e.Labels{"resource": kinds, "verb": {"WATCH"}})
}
