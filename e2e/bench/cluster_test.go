//go:build bench

package bench

import (
	"context"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/e2e"
)

// These are the sizes of the pool on node 1. All its units are real pods.
const smallPool, mediumPool, largePool = 40, 100, 250

// testCluster is a cluster that several rows share.
type testCluster struct {
	*results
	t *testing.T

	ns   *e2e.Namespace
	pool *api.Workload
}

// grow brings the pool on node 1 to that size at least, and returns its namespace.
func (s *testCluster) grow(t *testing.T, size int32) *e2e.Namespace {
	if s.ns == nil {
		s.ns, s.pool = e2e.NewNamespace(s.t), probeWorkload("arena", 1, 0)
		s.ns.Create(s.pool)
	}
	// In a single step, the last pod would take longer to start than the harness waits.
	for have := *s.pool.Spec.Replicas; have < size; have = *s.pool.Spec.Replicas {
		resize(t, s.ns, s.pool, min(size, have+60))
	}
	awaitIdleMachine(t)
	return s.ns
}

// resize returns once all of the pool's units are free.
func resize(t *testing.T, ns *e2e.Namespace, w *api.Workload, size int32) {
	ns.Edit(w, func() { w.Spec.Replicas = &size })
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		var now api.Workload
		require.NoError(c, ns.Get(w.Name, &now))
		assert.Equal(c, size, now.Status.FreeReplicas, "%v", now.Status.Conditions)
	}, 10*time.Minute, 250*time.Millisecond)
}

// onFailure runs cleanups only for a row that has failed.
type onFailure struct{ *testing.T }

func (t onFailure) Cleanup(f func()) {
	t.T.Cleanup(func() {
		if t.Failed() {
			f()
		}
	})
}

// rowNamespace returns a namespace that is emptied before the next row begins. The namespace itself stays, because
// Kubernetes would go on deleting it for seconds while the next row is measured.
func rowNamespace(t *testing.T) *e2e.Namespace {
	ns := e2e.NewNamespace(onFailure{t})
	t.Cleanup(func() {
		if t.Failed() {
			return // The harness is about to save the objects.
		}
		ctx := context.Background()
		for _, kind := range []client.Object{&corev1.Service{}, &api.Workload{}, &corev1.Pod{}, &api.Unit{}} {
			require.NoError(t, ns.Client.DeleteAllOf(ctx, kind, client.GracePeriodSeconds(1)))
		}
		e2e.Eventually(t, func(c *assert.CollectT) {
			var pods corev1.PodList
			require.NoError(c, ns.Client.List(ctx, &pods))
			assert.Zero(c, len(pods.Items))
		})
	})
	return ns
}

// awaitIdleMachine waits until the work of the setup is over, which shows as less than half a core in use. If that
// never happens, the figures are measured anyway, and the log says so.
func awaitIdleMachine(t *testing.T) {
	const look, looks = 500 * time.Millisecond, 20
	proc, err := procfs.NewDefaultFS()
	require.NoError(t, err)
	idle := func() (seconds float64, cores int) {
		stat, err := proc.Stat()
		require.NoError(t, err)
		return stat.CPUTotal.Idle + stat.CPUTotal.Iowait, len(stat.CPU)
	}
	var busy float64
	for range looks {
		before, cores := idle()
		time.Sleep(look)
		after, _ := idle()
		if busy = float64(cores) - (after-before)/look.Seconds(); busy < 0.5 {
			return
		}
	}
	t.Logf("the machine is not quiet: %.1f cores are busy", busy)
}
