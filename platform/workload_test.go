package platform

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/plan"
	"zaroz.dev/zaroz/platform/view"
)

const template = "template: {spec: {containers: [{name: server, image: 'game:1'}]}}"

// addWorkload creates the Workload arena, and brings its units up.
func (f *fixture) addWorkload(spec string) {
	f.createWorkload(spec)
	f.startUnits()
}

func (f *fixture) createWorkload(spec string) {
	f.create("apiVersion: zaroz.dev/v1, kind: Workload, metadata: {name: arena}, spec: {" + spec + "}")
}

func (f *fixture) startUnits() {
	f.converge()
	f.startPods()
	f.converge()
}

func (f *fixture) workload() *api.Workload {
	w := &api.Workload{}
	require.NoError(f.t, f.admin.Get(f.ctx, f.key("arena"), w))
	return w
}

// drains returns the reason for each unit that is asked to drain.
func (f *fixture) drains() map[string]api.DrainReason {
	drains := map[string]api.DrainReason{}
	for _, u := range f.units() {
		if u.Spec.Drain != nil {
			drains[u.Name] = u.Spec.Drain.Reason
		}
	}
	return drains
}

// finishDrains takes each quiet unit that is asked to drain to its end, and returns their names.
func (f *fixture) finishDrains() []string {
	f.giveNotices()
	f.converge()
	defer f.converge()
	return f.endPods()
}

func becomeBusy(r *api.Report) { r.Activity, r.Quiet = api.Busy, false }

func TestWorkloadGetsItsPool(t *testing.T) {
	f := newFixture(t)
	f.createWorkload("replicas: 2, " + template)
	f.converge()
	pods := f.pods()
	require.Len(t, pods, 2)
	for _, pod := range pods {
		assert.True(t, view.Owns(f.unit(pod.Name), &pod))
		assert.True(t, api.MountsUnits(&pod.Spec, pod.Spec.Containers[0]))
	}
	assert.NoError(t, f.admin.Get(f.ctx, f.key("arena-units"), &policyv1.PodDisruptionBudget{}))
	assert.NoError(t, f.admin.Get(f.ctx, f.key("arena-units"), &corev1.Service{}))
	assert.True(t, meta.IsStatusConditionFalse(f.workload().Status.Conditions, api.ConditionReady))

	f.startUnits()
	assert.True(t, meta.IsStatusConditionTrue(f.workload().Status.Conditions, api.ConditionReady))
	assert.EqualValues(t, 2, f.workload().Status.FreeReplicas)

	for _, data := range []string{`1`, `2`, ``} {
		f.patch(f.workload(), "spec: {userData: "+data+"}")
		f.converge()
		for _, pod := range f.pods() {
			assert.Equal(t, data, pod.Annotations[api.UserDataAnnotation], "running pods follow the user data")
		}
	}

	require.NoError(t, f.admin.Delete(f.ctx, f.workload()))
	f.converge()
	assert.Len(t, f.finishDrains(), 2)
	assert.Empty(t, f.units())
	assert.True(t, apierrors.IsNotFound(f.admin.Get(f.ctx, f.key("arena"), &api.Workload{})))
}

func TestRefusedUnitsAreTriedOneAtATime(t *testing.T) {
	f := newFixture(t)
	f.createWorkload("replicas: 1, " + template)
	f.sync()
	refuse := func() {
		f.intercept(http.MethodPost, "/units", func(sender) (*http.Response, error) {
			return &http.Response{StatusCode: http.StatusForbidden, Body: http.NoBody}, nil
		})
		_, err := f.reconcile("workload", "arena")
		require.True(t, apierrors.IsForbidden(err), "%v", err)
	}
	refuse()
	f.patch(f.workload(), "spec: {replicas: 3}")
	f.sync()
	for _, pause := range []time.Duration{time.Second, 2 * time.Second} {
		refuse()
		after, err := f.reconcile("workload", "arena")
		require.NoError(t, err)
		require.Equal(t, pause, after)
		require.Empty(t, f.units())
		require.Equal(t, "FailedCreate", meta.FindStatusCondition(f.workload().Status.Conditions, api.ConditionReady).Reason)
		f.clock.Step(pause)
	}
	f.converge()
	assert.Len(t, f.units(), 3)
}

func TestScaleDownSparesTheMatch(t *testing.T) {
	f := newFixture(t)
	f.addWorkload("replicas: 3, " + template)
	// Of equal units, the first by name would be the first to go.
	busy := f.units()[0].Name
	f.report(busy, becomeBusy)
	f.patch(f.workload(), "spec: {replicas: 1}")
	f.converge()
	require.Equal(t, []api.DrainReason{api.DrainScaleDown, api.DrainScaleDown}, slices.Collect(maps.Values(f.drains())))
	require.Empty(t, f.endPods(), "SIGTERM waits for the notice")

	assert.Len(t, f.finishDrains(), 2)
	require.Len(t, f.units(), 1)
	assert.Equal(t, busy, f.units()[0].Name)
}

func TestRolloutDrainsAUnitOnlyWhenItsReplacementIsReady(t *testing.T) {
	f := newFixture(t)
	f.addWorkload("replicas: 2, " + template)
	f.patch(f.workload(), "spec: {template: {spec: {containers: [{name: server, image: 'game:2'}]}}}")
	for range 2 {
		f.converge()
		require.Len(t, f.pods(), 3)
		require.Empty(t, f.drains())

		f.startUnits()
		f.clock.Step(10*time.Second - time.Millisecond)
		f.converge()
		require.Empty(t, f.drains(), "minReadyTime is not over")

		f.clock.Step(time.Millisecond)
		f.converge()
		require.Equal(t, []api.DrainReason{api.DrainReplace}, slices.Collect(maps.Values(f.drains())))
		require.Len(t, f.finishDrains(), 1)
	}
	require.Len(t, f.pods(), 2)
	for _, pod := range f.pods() {
		assert.Equal(t, "game:2", pod.Spec.Containers[0].Image)
	}
	assert.True(t, meta.IsStatusConditionTrue(f.workload().Status.Conditions, api.ConditionReady))
}

func TestDrainEndsAtItsTimeout(t *testing.T) {
	f := newFixture(t)
	f.addWorkload("replicas: 1, drainTimeout: 10m, " + template)
	name := f.units()[0].Name
	f.report(name, becomeBusy)
	f.patch(f.workload(), "spec: {replicas: 0}")
	f.converge()
	require.Empty(t, f.finishDrains())
	status := f.unit(name).Status
	assert.Equal(t, api.PhaseDraining, status.Phase)
	require.NotNil(t, status.DrainDeadline)
	assert.Equal(t, 10*time.Minute, status.DrainDeadline.Sub(f.clock.Now()))

	f.clock.Step(10*time.Minute - time.Second)
	after, err := f.reconcile("unit", name)
	require.NoError(t, err)
	assert.Equal(t, time.Second, after)
	require.Empty(t, f.endPods())

	f.clock.Step(time.Second)
	assert.Equal(t, []string{name}, f.finishDrains())
	assert.Empty(t, f.units())
}

// A unit that has nowhere to go must stay, at whichever of a reconciler's readings of the clock its cordon falls due.
func TestCordonIsJudgedByOneReadingOfTheClock(t *testing.T) {
	for loop, spec := range map[string]string{
		"unit": "replicas: 0, " + template + `,
			volumeClaimTemplates: [{metadata: {name: saves}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]`,
		"workload": `replicas: 1, template: {spec: {
			containers: [{name: server, image: game, volumeMounts: [{name: saves, mountPath: /saves}]}],
			volumes: [{name: saves, persistentVolumeClaim: {claimName: saves}}]}}`,
	} {
		t.Run(loop, func(t *testing.T) {
			f, name := newFixture(t), "arena"
			f.createWorkload(spec)
			if loop == "unit" {
				name = "world"
				f.create("apiVersion: zaroz.dev/v1, kind: Unit, metadata: {name: world}, spec: {workload: arena}")
			}
			f.startUnits()
			f.patch(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n1"}}, "spec: {unschedulable: true}")
			syncStore(f, f.Nodes, corev1.SchemeGroupVersion)
			_, wait := plan.LeavesCordon(f.UnitsOf(f.key("arena"))[0], f.workload(), f.clock.Now())
			require.Positive(t, wait)
			due := f.clock.Now().Add(wait)

			for edge, readings := 1, 1; edge <= readings; edge++ {
				f.clock.SetTime(due.Add(-time.Nanosecond))
				readings = 0
				f.clock.afterReading = func() {
					if readings++; readings == edge {
						f.clock.SetTime(due)
					}
				}
				_, err := f.reconcile(loop, name)
				require.NoError(t, err)
				require.Empty(t, f.drains(), "the cordon fell due after reading %d", edge)
			}

			f.clock.afterReading = nil
			f.clock.SetTime(due)
			f.addNode("n2")
			f.converge()
			assert.Len(t, f.drains(), 1, "now it has somewhere to go")
		})
	}
}

// Unlike the other tests, this one leaves it to the triggers to call the reconcilers.
func TestTriggersTakeAWorkloadToAMatch(t *testing.T) {
	f := newFixture(t)
	f.startAgent(0)
	ctx, stop := context.WithCancel(f.ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	for _, loop := range f.loops {
		// The objects of other tests are left alone.
		reconcile := loop.Reconcile
		loop.Reconcile = func(ctx context.Context, key cluster.Key) (time.Duration, error) {
			if key.Namespace != f.namespace {
				return 0, nil
			}
			return reconcile(ctx, key)
		}
		running.Go(func() { assert.NoError(t, loop.Run(ctx)) })
	}

	f.create("apiVersion: zaroz.dev/v1, kind: Allocation, metadata: {name: match}, spec: {workload: arena}")
	f.createWorkload("replicas: 1, spare: 1, " + template)
	f.await("the pool has a pod for the caller, and a spare", func() bool { return len(f.pods()) == 2 })
	f.startPods()
	f.await("the match has a unit", func() bool { return f.allocations()[0].Status.Phase == api.Allocated })
	unit := f.allocations()[0].Status.Unit
	f.await("the node has reported it", func() bool { return f.unit(unit).Claim() != nil })
	require.NoError(t, f.admin.Delete(f.ctx, &api.Allocation{ObjectMeta: f.meta("match")}))
	f.await("the unit is released", func() bool { return f.unit(unit).Status.Allocation == nil })
}

func TestActivityReachesRunningPods(t *testing.T) {
	f := newFixture(t)
	f.addWorkload(template)
	name := f.pods()[0].Name
	for _, activity := range []string{"traffic", "signal", ""} {
		f.patch(f.workload(), "spec: {activity: "+activity+"}")
		f.converge()
		pods := f.pods()
		require.Len(t, pods, 1, "no rollout")
		assert.Equal(t, name, pods[0].Name)
		assert.Equal(t, activity, pods[0].Annotations[api.ActivityAnnotation])
	}
}
