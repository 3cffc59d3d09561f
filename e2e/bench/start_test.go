//go:build bench

package bench

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/e2e"
)

// start measures a pod's start with and without the token that Kubernetes mounts by default. The token is a volume
// too, and the kubelet takes a shortcut for a pod that has no volume at all.
func start(t *testing.T, s *testCluster) {
	t.Run("alone", func(t *testing.T) {
		ns, pods := rowNamespace(t), 0
		ns.AllowCSI()
		none := func(name string) *corev1.Pod { return e2e.PlainPod(name, 2) }
		hostPath := func(name string) *corev1.Pod { return e2e.ArenaPod(name, 2) }
		csi := func(name string) *corev1.Pod { return e2e.WithCSI(hostPath(name)) }
		starting := func(pod func(name string) *corev1.Pod, token bool) func() float64 {
			return func() float64 {
				pods++
				spec := pod(fmt.Sprint("pod-", pods))
				spec.Spec.AutomountServiceAccountToken = &token
				return untilStarted(t, ns, withProbe(spec, serveGame...))
			}
		}
		awaitIdleMachine(t)
		all := alternate(5, starting(hostPath, true), starting(none, true), starting(hostPath, false), starting(none, false), starting(csi, true))
		s.addLatencies("pod bound until its program runs", millis, all[0], "without the volume", all[1], atMost(1.1))
		s.addLatencies("the same for a pod with no token volume", millis, all[2], "without any volume", all[3], atMost(1.1))
		s.addLatencies("pod with the CSI volume bound until its program runs", millis, all[4], "with the hostPath", all[0], atMost(1.2))
	})

	var warnings corev1.EventList
	require.NoError(t, s.grow(t, smallPool).Client.List(t.Context(), &warnings, client.MatchingFields{"source": "kubelet", "type": corev1.EventTypeWarning}))
	for _, event := range warnings.Items {
		t.Log(event.InvolvedObject.Name, event.Reason, event.Message)
	}
	s.addFigure("kubelet retries in a burst of 40 units", plain, float64(len(warnings.Items)), atMost(0))
}

// untilStarted creates a pod and returns the seconds until its program runs. The pod names its node, so it needs no
// scheduler.
func untilStarted(t *testing.T, ns *e2e.Namespace, spec *corev1.Pod) float64 {
	pause(0, 100*time.Millisecond) // The kubelet checks volumes at this interval.
	ns.Create(spec)
	bound, pod := time.Now(), ns.Pod(spec.Name)
	var started int64
	e2e.Eventually(t, func(c *assert.CollectT) {
		var err error
		started, err = strconv.ParseInt(strings.TrimSpace(pod.Log(c)), 10, 64)
		assert.NoError(c, err)
	})
	return time.Unix(0, started).Sub(bound).Seconds()
}
