package platform

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
)

// warnNode records an Event about n1 of this instant, and runs the loop for spot instances.
func (f *fixture) warnNode(name, reason string) {
	event := f.createGlobal(fmt.Sprintf("apiVersion: v1, kind: Event, metadata: {namespace: default, name: %s-%s}, type: Warning, reason: %s, "+
		"firstTimestamp: %q, involvedObject: {kind: Node, name: n1}", f.namespace, name, reason, f.clock.Now().UTC().Format(time.RFC3339)))
	f.await("the store has the Event", func() bool { return f.NodeWarnings.Get(cluster.KeyOf(event)) != nil })
	_, err := f.loops["spot"].Reconcile(f.ctx, cluster.NodeKey("n1"))
	require.NoError(f.t, err)
	f.converge()
}

func TestSpotWarningSetsADeadline(t *testing.T) {
	for name, c := range map[string]struct {
		reason, node string
		sigterm      time.Duration
	}{
		"Karpenter": {"SpotInterrupted", "spec: {taints: [{key: karpenter.sh/disrupted, effect: NoSchedule}]}", 105 * time.Second},
		"AKS":       {"PreemptScheduled", "spec: {providerID: 'azure:///vm', unschedulable: true}", 15 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.createWorkload("template: {spec: {terminationGracePeriodSeconds: 5, containers: [{name: server, image: game}]}}")
			f.converge()
			f.startPods()
			unit := f.pods()[0].Name
			f.report(unit, func(r *api.Report) { r.Quiet = false })

			f.warnNode("other", "OOMKilling")
			require.Empty(t, f.node("n1").Annotations)
			f.warnNode("false", c.reason)
			require.Empty(t, f.drains(), "an Event alone ends no match")
			f.clock.Step(10 * time.Minute)
			f.warnNode("later", "OOMKilling")
			require.Empty(t, f.node("n1").Annotations, "the node has stayed")

			warned := f.clock.Now()
			f.warnNode("true", c.reason)
			f.clock.Step(5 * time.Second)
			f.patchNode("n1", c.node)
			f.converge()
			f.giveNotices()
			f.converge()
			require.NotNil(t, f.unit(unit).Status.DrainDeadline)
			assert.Equal(t, c.sigterm, f.unit(unit).Status.DrainDeadline.Sub(warned), "the warning, less the grace period and 10 s")
		})
	}
}
