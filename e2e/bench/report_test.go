//go:build bench

package bench

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/e2e"
)

func report(t *testing.T, s *testCluster) {
	ns := rowNamespace(t)
	pod := ns.StartUnits(withProbe(e2e.ArenaPod("unit", 1), serveGame...))[0]
	unit, bare := signallerFor(t, pod), newDummyUnit(t, ns)
	changes, err := e2e.Kube.Watch(t.Context(), &api.UnitList{}, client.InNamespace(ns.Name), client.MatchingFields{"metadata.name": pod.Name})
	require.NoError(t, err)
	defer changes.Stop()
	awaitIdleMachine(t)

	all := alternate(60, afterPause(bare.patch), afterPause(func() float64 {
		start := time.Now()
		require.NoError(t, unit.write(unit.next()))
		for {
			seen, ok := receive(t, changes.ResultChan()).Object.(*api.Unit)
			require.True(t, ok, "the watch has failed")
			if seen.Status.Accepting != unit.full {
				return time.Since(start).Seconds()
			}
		}
	}))
	s.addLatencies("signal until a watch shows it on the Unit", millis, all[1], barePatch, all[0], atMost(2))
}

func receive[T any](t *testing.T, from <-chan T) (value T) {
	select {
	case value = <-from:
	case <-time.After(e2e.WaitTimeout):
		t.Fatalf("no %T has come", value)
	}
	return value
}
