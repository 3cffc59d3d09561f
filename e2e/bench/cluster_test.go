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

// The sizes of the pool on node 1. All its units are real pods.
const few, some, many = 40, 100, 250

// stage is a cluster that several rows share.
type stage struct {
	*results
	t *testing.T

	ns    *e2e.Namespace
	crowd *api.Workload
}

// grow brings the pool on node 1 to that size at least, and returns its namespace.
func (s *stage) grow(t *testing.T, size int32) *e2e.Namespace {
	if s.ns == nil {
		s.ns, s.crowd = e2e.NewNamespace(s.t), probeWorkload("arena", 1, 0)
		s.ns.Create(s.crowd)
	}
	// In one leap the last pod would take longer to start than the harness waits.
	for have := *s.crowd.Spec.Replicas; have < size; have = *s.crowd.Spec.Replicas {
		resize(t, s.ns, s.crowd, min(size, have+60))
	}
	settle(t)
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

// scratch is a namespace that is empty before the next row begins. It stays, since Kubernetes would
// go on removing it for seconds while that row is measured.
func scratch(t *testing.T) *e2e.Namespace {
	ns := e2e.NewNamespace(onFailure{t})
	t.Cleanup(func() {
		if t.Failed() {
			return // the harness is about to describe them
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

// settle waits until the machine has done with the set-up, which shows as less than half a core in use.
// On a machine that never gets there the figures are measured all the same, and the log says so.
func settle(t *testing.T) {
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
