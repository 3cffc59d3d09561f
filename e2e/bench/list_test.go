//go:build bench

package bench

import (
	"fmt"
	"net/http"
	"net/http/httptrace"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/e2e"
)

// listPages pages through Allocations that wait for a unit, which need no pods. Its cluster goes with them.
func listPages(t *testing.T, s *testCluster) {
	const count = 5000
	ns := e2e.NewNamespace(onFailure{t})
	m, bare := ns.Matchmaker(), newDummyUnit(t, ns)
	var creating errgroup.Group
	creating.SetLimit(16)
	for i := range count {
		creating.Go(func() error {
			id := fmt.Sprint("match-", i)
			return ns.Client.Create(t.Context(), &api.Allocation{
				ObjectMeta: metav1.ObjectMeta{Name: id, Labels: map[string]string{api.WorkloadLabel: "listed"}},
				Spec:       api.AllocationSpec{Workload: "listed", ID: id},
			})
		})
	}
	require.NoError(t, creating.Wait())
	awaitIdleMachine(t)

	lists := func() float64 {
		return readAPIRequests(t).Sum("apiserver_request_total", e2e.Labels{"resource": {"allocations", "units"}, "verb": {"LIST"}})
	}
	before, seen, next, pages := lists(), map[string]bool{}, "", 0
	all := alternate(count/100, afterPause(bare.patch), afterPause(func() float64 {
		var answered time.Time
		ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{GotFirstResponseByte: func() { answered = time.Now() }})
		start := time.Now()
		page, err := m.Via(pages).Try(ctx, http.MethodGet, "/allocations?continue="+next, "")
		require.NoError(t, err)
		require.Equal(t, http.StatusOK, page.Status, page.Body)
		for _, item := range page.Items {
			seen[item.ID] = true
		}
		next, pages = page.Continue, pages+1
		return answered.Sub(start).Seconds()
	}))
	assert.Len(t, seen, count)
	s.addFigure("list calls to the API server for all pages of 5,000 allocations", plain, lists()-before, atMost(0))
	s.addLatencies("a page of 100 of them", millis, all[1], barePatch, all[0], nil)
}
