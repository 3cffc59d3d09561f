//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
)

// agonesFleet has a server that knows nothing of Zaroz. Its sidecar says ready, and pings until the server creates
// /run/health/hang. The two run as different users.
const agonesFleet = `
apiVersion: agones.dev/v1
kind: Fleet
metadata: {name: arena}
spec:
  template:
    metadata: {labels: {mode: ranked}}
    spec:
      container: server
      ports: [{name: game, containerPort: 7777}]
      health: {initialDelaySeconds: 1, periodSeconds: 4, failureThreshold: 5}
      template:
        spec:
          terminationGracePeriodSeconds: 2
          containers:
          - name: server
            image: ` + ArenaImage + `
            args: [-ready=false, -drain=false, -linger=false]
            securityContext: {runAsUser: 1000}
          - name: watcher
            image: ` + ArenaImage + `
            command:
            - sh
            - -c
            - |
              until grep -q :1E61 /proc/net/udp /proc/net/udp6; do sleep 0.1; done # port 7777
              echo >/zaroz/signals/ready
              while sleep 0.2; do [ -e /run/health/hang ] || touch /run/health/ping; done
            securityContext: {runAsUser: 2000}
---
apiVersion: autoscaling.agones.dev/v1
kind: FleetAutoscaler
metadata: {name: arena}
spec:
  fleetName: arena
  policy: {type: Buffer, buffer: {bufferSize: 1, maxReplicas: 2}}
`

func TestAConvertedFleetCarriesAMatch(t *testing.T) {
	t.Parallel()
	ns, convert := NewNamespace(t), zaroz(t.Context(), "convert", "--health=file")
	convert.Stdin = strings.NewReader(agonesFleet)
	manifest, err := convert.Output()
	require.NoError(t, err)
	ns.CreateYAML(string(manifest))
	w := &api.Workload{ObjectMeta: metav1.ObjectMeta{Name: "arena"}}
	ns.AwaitPool(w)

	unit := ns.Pod(ns.Matchmaker().Allocate("match", `, "selector": "mode=ranked"`).Unit.Key)
	players := ConnectPlayers(t, 2, Route{Client, UDP, publicAddr(unit, "game", IPv4)})
	ns.AwaitWorkload(w, func(c *assert.CollectT, status api.WorkloadStatus) {
		assert.Equal(c, []int32{1, 1}, []int32{status.AllocatedReplicas, status.FreeReplicas}, "the buffer is kept")
	})
	players.Finish()

	// Without pings, the file goes only if the probe has passed by removing it.
	unit.Sh("touch /run/health/hang; sleep 0.5; touch /run/health/ping || true; while [ -e /run/health/ping ]; do sleep 0.1; done")
	assert.Contains(t, awaitUnitPhase(ns, unit.Name, api.PhaseFailed).Status.Message, "failed its liveness probe")
}
