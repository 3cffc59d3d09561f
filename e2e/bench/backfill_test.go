//go:build bench

package bench

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/e2e"
)

func backfill(t *testing.T, s *testCluster) {
	ns := rowNamespace(t)
	pool := probeWorkload("arena", 0, 1)
	ns.Create(pool)
	pod, m, bare := ns.AwaitPool(pool)[0], ns.Matchmaker(), newDummyUnit(t, ns)
	allocate(t, m, "match")
	written := watchFile(t, map[string]*e2e.Pod{pod.Name: pod}, "user-data.json")
	awaitIdleMachine(t)

	revision := 0
	all := alternate(40, afterPause(bare.patch), afterPause(func() float64 {
		revision++
		roster := fmt.Sprintf(`{"map": "harbor", "players": ["ann", "bob", "cyd", "player-%d"]}`, revision)
		start := time.Now()
		m.Via(revision).Call(http.StatusOK, http.MethodPut, fmt.Sprint("/allocations/match/user-data?if=accepting&revision=", revision), roster)
		delivered := receive(t, written)
		require.JSONEq(t, roster, pod.Read(t, "user-data.json"))
		return delivered.Sub(start).Seconds()
	}))
	s.addLatencies("backfill over HTTPS, until the unit has its file", millis, all[1], barePatch, all[0], atMost(3))
}
