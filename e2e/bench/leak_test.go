//go:build bench

package bench

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/e2e"
)

const (
	leakRounds = 6
	// Zaroz mostly lets no flow through, so its mean takes more samples.
	signalsPerRound = 10
	// kube-proxy writes its rules at most once a second, and may still have a write pending from the round before.
	// After this pause it can act at once.
	proxySyncPause = 2200 * time.Millisecond
)

func leak(t *testing.T, s *testCluster) {
	ns := rowNamespace(t)
	ours, theirs := ns.Expose(e2e.ArenaService("arena")), ns.Expose(kubeProxyService("open"))
	ns.Expose(kubeProxyService("other"))
	specs := []*corev1.Pod{e2e.PlainPod("plain-a", 1), e2e.PlainPod("plain-b", 1), e2e.PlainPod("other", 1)}
	specs[0].Labels["open"], specs[1].Labels["open"] = "true", "true"
	plains := ns.Start(specs...)
	unit := signallerFor(t, ns.StartUnits(e2e.ArenaPod("unit-a", 1), e2e.ArenaPod("unit-b", 1))[0])
	toOurs := e2e.Route{From: e2e.Client, Network: e2e.UDP, To: ours.NodePort(1, e2e.IPv4, e2e.UDP)}
	toTheirs := e2e.Route{From: e2e.Client, Network: e2e.UDP, To: theirs.NodePort(1, e2e.IPv4, e2e.UDP)}
	toOurs.Await(t, "unit-a", "unit-b")
	toTheirs.Await(t, "plain-a", "plain-b")
	awaitIdleMachine(t)

	compare := func(where string, rest func(), limit float64) {
		all := alternate(leakRounds, func() float64 {
			flows := startArrivals(t, toOurs)
			defer flows.stop()
			var leaked series
			for range signalsPerRound {
				leaked = append(leaked, flows.leaked("unit-a", func(on bool) { require.NoError(t, unit.write(strconv.FormatBool(on))) }))
			}
			// kube-proxy may lose an answer when it removes a pod's conntrack entries. Zaroz must lose none.
			flows.stop()
			require.Zero(t, flows.lost, "flows without an answer")
			return leaked.mean()
		}, func() float64 {
			rest()
			flows := startArrivals(t, toTheirs)
			defer flows.stop()
			return flows.leaked("plain-a", func(on bool) { label(t, plains[0], "open", on) })
		})
		s.addComparison("mean of new flows that reach a full unit, "+where, plain, all[0].mean(), "kube-proxy", all[1].mean(), atMost(limit))
	}
	compare("quiet cluster", func() { time.Sleep(proxySyncPause) }, 1.0/50)

	ctx, stop := context.WithCancel(t.Context())
	var churn sync.WaitGroup
	defer churn.Wait()
	defer stop()
	churn.Go(func() {
		for on, tick := true, time.Tick(time.Second/5); ctx.Err() == nil; on = !on {
			label(t, plains[2], "other", on)
			<-tick
		}
	})
	// The last round ended just after one of kube-proxy's writes, and this one must begin at a random time between
	// two.
	compare("5 other changes a second", func() { pause(0, time.Second) }, 1.0/500)
}

func label(t *testing.T, pod *e2e.Pod, name string, on bool) {
	patch := fmt.Appendf(nil, `{"metadata": {"labels": {%q: "%t"}}}`, name, on)
	assert.NoError(t, e2e.Kube.Patch(t.Context(), pod.DeepCopy(), client.RawPatch(types.MergePatchType, patch)))
}
