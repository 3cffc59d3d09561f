package platform

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/workload"
)

func TestOnlyAWorkloadsCountsWaitForTheirInterval(t *testing.T) {
	f := newFixture(t)
	f.loops["workload"] = workload.Pools(f.Cluster, workload.CountsInterval)
	f.addWorkload("replicas: 2, " + template)
	require.EqualValues(t, 2, f.workload().Status.FreeReplicas)
	name := f.units()[0].Name

	f.report(name, func(r *api.Report) { r.Accepting, r.InSet = false, false })
	f.converge()
	assert.EqualValues(t, 2, f.workload().Status.FreeReplicas)
	again, err := f.reconcile("workload", "arena")
	require.NoError(t, err)
	require.Equal(t, workload.CountsInterval, again)
	f.clock.Step(again + time.Millisecond)
	f.converge()
	assert.EqualValues(t, 1, f.workload().Status.FreeReplicas)

	f.report(name, func(r *api.Report) { r.Ready = false })
	f.converge()
	assert.True(t, meta.IsStatusConditionFalse(f.workload().Status.Conditions, api.ConditionAvailable))
}

func TestLeaderDeletesAnEndedAllocationOnlyIfNobodyElseDoes(t *testing.T) {
	f := newFixture(t)
	f.addUnits("n1", "a")
	f.startAgent(0)
	require.NoError(t, f.admin.Status().Patch(f.ctx, f.allocate("match"), mergePatch("status: {phase: Ended, end: {reason: released}}")))
	f.converge()
	again, err := f.reconcile("allocation", "match")
	require.NoError(t, err)
	require.Len(t, f.allocations(), 1)
	f.clock.Step(again)
	f.converge()
	assert.Empty(t, f.allocations())
}

func TestVersionIsDeletedOnce(t *testing.T) {
	f := newFixture(t)
	f.addUnits("n1", "a")
	pod, before := f.Pods.Get(f.key("a")), f.writes.Load()
	for range 2 {
		require.NoError(t, f.Pods.Delete(f.ctx, pod))
	}
	assert.EqualValues(t, 1, f.writes.Load()-before)
	assert.Equal(t, []string{"a"}, f.endPods())
}
