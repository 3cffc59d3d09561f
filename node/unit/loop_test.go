package unit

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

func TestMatchOutlivesItsAgent(t *testing.T) {
	for name, loseCheckpoint := range map[string]bool{"with the checkpoint": false, "without it": true} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t)
			n.offer("match")
			n.awaitFile("allocation.json", `"id":"match"`)
			before := n.read("allocation.json")
			// The cluster never learns that the unit is full.
			n.failWrites(false)
			n.signal("accepting", "false")
			n.stopAgent()
			n.onWrite.Store(nil)
			if loseCheckpoint {
				require.NoError(t, os.RemoveAll(filepath.Join(n.stateDir, "units")))
			}
			require.NoError(t, n.mounts.Publish("leftover"))

			n.startAgent()
			require.False(t, n.inSet())
			require.Equal(t, before, n.read("allocation.json"))
			n.awaitStatus(func(c *assert.CollectT, s api.Report) { assert.Equal(c, api.ReasonNotAccepting, s.Reason) })
			n.awaitAnswer("match", api.Accepted)
			n.eventually(func(c *assert.CollectT) { assert.False(c, n.mounts.Published("leftover")) })
			require.True(t, n.mounts.Published(n.pod.UID))
		})
	}
}

func TestRestartEndsTheMatchAndForgetsTheSignals(t *testing.T) {
	n := newNode(t)
	n.offer("match")
	n.awaitFile("allocation.json", `"id":"match"`)
	n.signal("accepting", "false")

	n.startContainer("c2")
	require.Equal(t, "null", n.read("allocation.json"))
	require.Zero(t, n.checkpointed().Signals)
	n.awaitAnswer("match", api.Ended)
	n.signal("ready", "")
	require.True(t, n.inSet())
}

func TestKubeletsReportOfANewContainerHasTheRuntimeAsked(t *testing.T) {
	n := newNode(t)
	before := n.containers.polls.Load()
	patch := `{"status": {"containerStatuses": [{"name": "server", "containerID": "containerd://c2"}]}}`
	require.NoError(t, n.cluster.Status().Patch(t.Context(), n.pod, client.RawPatch(types.MergePatchType, []byte(patch))))
	n.eventually(func(c *assert.CollectT) { assert.Greater(c, n.containers.polls.Load(), before) })
}

func TestShutdownJustBeforeTheExitEndsThePod(t *testing.T) {
	n := newNode(t)
	require.NoError(t, os.WriteFile(n.path("signals/shutdown"), nil, 0o644))
	u := n.agent.Served()[0]
	u.OnExit("c1")
	require.True(t, u.Record().Signals.Shutdown)
	n.eventually(func(c *assert.CollectT) {
		pod := &corev1.Pod{}
		require.NoError(c, n.cluster.Get(t.Context(), client.ObjectKeyFromObject(n.pod), pod))
		assert.Equal(c, corev1.PodSucceeded, pod.Status.Phase)
		assert.Zero(c, n.agent.Len())
	})
	n.awaitStatus(func(c *assert.CollectT, s api.Report) { assert.True(c, s.Shutdown) })
}

func TestShutdownOutlivesALateStatusOfTheKubelet(t *testing.T) {
	n := newNode(t)
	pod := &corev1.Pod{}
	succeeded := func(c *assert.CollectT) {
		require.Zero(c, n.agent.Len()) // From now on the agent does not write to the pod.
		require.NoError(c, n.cluster.Get(t.Context(), client.ObjectKeyFromObject(n.pod), pod))
		assert.Equal(c, corev1.PodSucceeded, pod.Status.Phase)
	}
	n.signal("shutdown", "")
	n.agent.Served()[0].OnExit("c1")
	n.eventually(succeeded)

	pod.Status = corev1.PodStatus{Phase: corev1.PodPending}
	require.NoError(t, n.cluster.Status().Update(t.Context(), pod))
	n.eventually(succeeded)
}

func TestDeletedPodIsServedUntilItsContainerEnds(t *testing.T) {
	n := newNode(t)
	require.NoError(t, n.cluster.Delete(t.Context(), n.pod, client.GracePeriodSeconds(0)))
	n.awaitFile("state.json", `"reason":"destroy"`)
	u := n.agent.Served()[0]
	n.eventually(func(c *assert.CollectT) { assert.True(c, u.Record().Pod.Gone) })
	n.signal("busy", "")
	require.False(t, n.inSet())

	u.OnExit("c1")
	n.eventually(func(c *assert.CollectT) { assert.Zero(c, n.agent.Len()) })
	_, inDatapath := n.datapath.InSet(string(n.pod.UID))
	require.False(t, inDatapath)
	require.NoDirExists(t, n.mounts.Home(n.pod.UID))
	require.NoFileExists(t, filepath.Join(n.stateDir, "units", string(n.pod.UID)+".json"))
}
