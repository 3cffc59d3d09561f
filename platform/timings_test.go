package platform

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"zaroz.dev/zaroz/api"
)

// timed is a fixture whose loop of timings runs.
type timed struct {
	*fixture
	timings *timings
}

func (f *fixture) startTimings() timed {
	f.sync()
	timings := newTimings(f.Cluster)
	running, stop := context.WithCancel(f.ctx)
	stopped := background(func() (any, error) { return nil, timings.loop().Run(running) })
	f.t.Cleanup(func() {
		stop()
		_, err := stopped()
		assert.NoError(f.t, err)
	})
	return timed{f, timings}
}

// series returns the namespace's series of a metric, by their labels before the workload's. A histogram has count and sum.
func (f timed) series(name string) map[string]float64 {
	families, err := metrics.Registry.Gather()
	require.NoError(f.t, err)
	values := map[string]float64{}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			var labels []string
			for _, label := range m.GetLabel() {
				labels = append(labels, label.GetValue())
			}
			key, ours := strings.CutSuffix(strings.Join(labels, " "), "arena "+f.namespace)
			if h := m.GetHistogram(); ours && family.GetName() == name && h != nil {
				values["count"], values["sum"] = float64(h.GetSampleCount()), h.GetSampleSum()
			} else if ours && family.GetName() == name {
				values[strings.TrimSpace(key)] = m.GetCounter().GetValue()
			}
		}
	}
	return values
}

// awaitTimes waits until a histogram has so many times, and returns their sum.
func (f timed) awaitTimes(name string, count float64) float64 {
	f.await(name+" has its count", func() bool { return f.series(name)["count"] >= count })
	require.Equal(f.t, count, f.series(name)["count"])
	return f.series(name)["sum"]
}

// awaitStopwatches waits until so many of the namespace's units and Allocations are being timed.
func (f timed) awaitStopwatches(want int) {
	f.await("the stopwatches run", func() bool {
		units, allocations, n := f.units(), f.allocations(), 0
		f.timings.mu.Lock()
		defer f.timings.mu.Unlock()
		for _, u := range units {
			if !f.timings.began[u.UID].IsZero() {
				n++
			}
		}
		for _, al := range allocations {
			if !f.timings.began[al.UID].IsZero() {
				n++
			}
		}
		return n == want
	})
}

func TestStartsAndAllocationsAreTimed(t *testing.T) {
	m, _ := newMatchmaker(t)
	m.createWorkload("replicas: 1, " + template)
	m.converge()
	f := m.startTimings() // It has missed the beginning of the first unit's start.
	f.await("the series begin at zero", func() bool { return len(f.series("zaroz_drains_ended_total")) == 8 })
	assert.Equal(t, map[string]float64{"count": 0, "sum": 0}, f.series("zaroz_allocation_duration_seconds"))

	f.patch(f.workload(), "spec: {replicas: 2}")
	f.create("apiVersion: zaroz.dev/v1, kind: Allocation, metadata: {name: withdrawn}, spec: {workload: arena}")
	f.create("apiVersion: zaroz.dev/v1, kind: Allocation, metadata: {name: match}, spec: {workload: arena}")
	f.converge()
	f.awaitStopwatches(3)
	f.clock.Step(7 * time.Second)
	require.NoError(t, f.admin.Delete(f.ctx, &api.Allocation{ObjectMeta: f.meta("withdrawn")}))
	f.startUnits()
	f.await("the match has a unit", func() bool { f.converge(); return f.allocations()[0].Status.Phase == api.Allocated })
	f.awaitStopwatches(0)
	assert.Equal(t, 7.0, f.awaitTimes("zaroz_unit_start_duration_seconds", 1))
	assert.Equal(t, 7.0, f.awaitTimes("zaroz_allocation_duration_seconds", 1))
}

func TestDrainOfAQuietUnitIsCounted(t *testing.T) {
	f := newFixture(t).startTimings()
	f.addWorkload("replicas: 1, " + template)
	f.patch(f.workload(), "spec: {replicas: 0}")
	f.converge()
	require.Len(t, f.finishDrains(), 1)
	f.awaitTimes("zaroz_drain_duration_seconds", 1)
	assert.Equal(t, 1.0, f.series("zaroz_drains_ended_total")["finished scale_down"])
}

func TestAllocationThatBeginsAsAnOfferIsTimed(t *testing.T) {
	f := newFixture(t).startTimings()
	f.await("the loop follows the stores", func() bool {
		f.addUnits("n1", fmt.Sprint("unit-", len(f.units())))
		return len(f.series("zaroz_allocation_duration_seconds")) > 0
	})
	f.startAgent(0)
	f.allocate("match")
	f.awaitTimes("zaroz_allocation_duration_seconds", 1)
}

func TestDrainsAreTimedAndSeriesExpire(t *testing.T) {
	const name = "zaroz_drain_duration_seconds"
	f := newFixture(t).startTimings()
	f.createWorkload("replicas: 2, drainTimeout: 10m, " + template)
	f.converge()
	f.awaitStopwatches(2)
	f.startUnits()
	units := f.units()
	for _, u := range units {
		f.report(u.Name, becomeBusy)
	}
	f.patch(f.workload(), "spec: {replicas: 0}")
	f.converge()
	require.Empty(t, f.finishDrains())

	f.clock.Step(time.Minute)
	f.report(units[0].Name, func(r *api.Report) { r.Activity, r.Quiet = api.Idle, true })
	require.Len(t, f.finishDrains(), 1)
	assert.Equal(t, 60.0, f.awaitTimes(name, 1))
	f.clock.Step(9 * time.Minute)
	require.Len(t, f.finishDrains(), 1)
	assert.Equal(t, 660.0, f.awaitTimes(name, 2))
	ends := f.series("zaroz_drains_ended_total")
	assert.Equal(t, []float64{1, 1, 0}, []float64{ends["finished scale_down"], ends["deadline scale_down"], ends["finished replace"]})

	expire := func() map[string]float64 {
		_, err := f.timings.expire(f.ctx, f.key("arena"))
		require.NoError(t, err)
		return f.series(name)
	}
	f.clock.Step(seriesLinger)
	assert.NotEmpty(t, expire(), "an empty pool keeps its series")
	require.NoError(t, f.admin.Delete(f.ctx, f.workload()))
	f.converge()
	f.await("the series have gone", func() bool { f.clock.Step(seriesLinger); return len(expire()) == 0 })
	assert.Empty(t, f.series("zaroz_drains_ended_total"))
}
