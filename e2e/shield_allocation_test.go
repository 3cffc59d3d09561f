//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

func TestNoMatchOfABurstCanBeEvictedAfterItsAnswer(t *testing.T) {
	t.Parallel()
	const size = 6
	ns := NewNamespace(t)
	m, w := ns.Matchmaker(), ArenaWorkload(size)
	ns.Create(w)
	pods := map[string]*Pod{}
	for _, pod := range ns.AwaitPool(w) {
		awaitShield(ns, pod, false)
		pods[pod.Name] = pod
	}
	var calls sync.WaitGroup
	for i := range size {
		calls.Go(func() {
			reply, err := m.Via(i).Try(t.Context(), http.MethodPost, "/workloads/arena/allocations?wait=60", fmt.Sprintf(`{"id": "match-%d"}`, i))
			if assert.NoError(t, err) && assert.Equal(t, http.StatusOK, reply.Status, reply.Body) {
				assert.True(t, apierrors.IsTooManyRequests(tryEviction(pods[reply.Unit.Key])), "the eviction of %s is refused", reply.Unit.Key)
			}
		})
	}
	calls.Wait()
}
