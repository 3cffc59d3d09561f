package unit

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/node/players"
	"zaroz.dev/zaroz/platform/workload"
)

const (
	report     = "agent PATCH units/status"
	podPatch   = "agent PATCH pods/status"
	poolStatus = "controller PATCH workloads/status"
)

// A Workload's status and a slice are shared by many units, so here, with one unit, they count for the most they can.
func TestWritesInAPoolUnitsLife(t *testing.T) {
	p := newPool(t, nil)

	p.bindPod()
	p.converge()
	p.runContainer()
	p.expect(poolStatus, "controller POST units", "controller POST pods", "controller PATCH pods", "controller PATCH units")
	p.signal("ready", "")
	p.expect(report, podPatch)
	p.converge()
	p.expect("controller PATCH units/status", poolStatus, "controller POST endpointslices")

	p.wait(workload.CountsInterval + time.Second)
	match := p.allocate("match")
	p.expect("controller POST allocations", "agent PATCH allocations/status", report, podPatch)
	p.converge()
	p.expect(poolStatus)
	assert.Empty(t, p.latestPod(t).ManagedFields, "they would double the cost of each write")
	for _, signal := range []string{"busy", "idle"} {
		p.signal(signal, "")
		p.expect(report)
	}

	p.wait(workload.CountsInterval + time.Second)
	require.NoError(t, p.controller.Release(t.Context(), match))
	p.expect("controller PATCH allocations/status", "controller DELETE allocations", "controller POST events", report, podPatch)
	p.converge()
	p.expect(poolStatus)

	p.scale("0")
	p.expect(poolStatus, "controller PATCH units", report)
	p.converge()
	p.expect("controller DELETE pods", "controller DELETE units", "controller DELETE endpointslices")
	u := p.agent.get(p.pod.UID)
	p.eventually(func(c *assert.CollectT) { assert.NotEmpty(c, u.Record().Pod.Terminating) })
	u.OnExit("c1")
	p.patch(p.pod.DeepCopy(), "status: {phase: Succeeded, containerStatuses: [{name: server, state: {terminated: {exitCode: 0}}}]}")
	p.eventually(func(c *assert.CollectT) { assert.Zero(c, p.agent.Len()) })
	p.converge()
	require.NoError(t, p.cluster.Delete(t.Context(), p.pod, client.GracePeriodSeconds(0)))
	p.wait(workload.CountsInterval + time.Second)
	p.converge()
	p.expect("controller PATCH units", poolStatus)
	assert.Nil(t, p.controller.Units.Get(p.key(p.pod.Name)))
}

func TestAutoscalerAnnotationsChangeInTheShieldsWrite(t *testing.T) {
	for name, c := range map[string]struct {
		template       map[string]string
		shielded, free []string // safe-to-evict, and do-not-disrupt unless it is absent
	}{
		"ours":           {nil, []string{"false", "true"}, []string{"true"}},
		"the template's": {map[string]string{api.DoNotDisrupt: "24h"}, []string{"false", "24h"}, []string{"true", "24h"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPool(t, c.template)
			p.startUnit()
			for i, want := range [][]string{c.shielded, c.free} {
				p.setPlayers(players.Count{Players: 1 - i})
				p.expect(podPatch, report)
				annotations := p.latestPod(t).Annotations
				got := []string{annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"]}
				if value, ok := annotations[api.DoNotDisrupt]; ok {
					got = append(got, value)
				}
				assert.Equal(t, want, got)
				p.converge()
				p.expect()
			}
		})
	}
}

func TestUnitThatIsSlowToGetReadyIsReportedAndUnshielded(t *testing.T) {
	p := newPool(t, nil)
	p.bindPod()
	p.converge()
	p.runContainer()
	p.eventually(func(c *assert.CollectT) {
		p.wait(time.Second)
		assert.Equal(c, "false", p.latestPod(c).Labels[api.ShieldLabel])
		assert.Equal(c, api.ReasonWaitingForReady, p.controller.Units.Get(p.key(p.pod.Name)).Status.Reason)
	})
}

func TestUnitHasAWatchOfItsOwnOnlyWhileTheNodesLacksIt(t *testing.T) {
	p := newPool(t, nil)
	p.bindPod()
	p.runContainer() // The pod starts although no controller has named its node.
	p.awaitOwnWatches(1)
	p.converge()
	p.awaitOwnWatches(0)
	p.signal("ready", "")
	p.awaitStatus(func(c *assert.CollectT, s api.Report) { assert.True(c, s.InSet) })

	p.editSpec(func(s *api.UnitSpec) { s.Stopped = true })
	p.awaitOwnWatches(1)
	p.reconcile("unit")
	p.awaitFile("state.json", string(api.DrainStop))
}
