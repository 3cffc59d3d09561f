//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/testenv/programtest"
)

// openRoom does for one room what docs/examples.md asks of a matchmaker. Its callers leave it no race to lose.
func openRoom(t *testing.T, m Matchmaker, room string) Reply {
	match := m.Call(http.StatusOK, http.MethodPost, "/workloads/rooms/allocations?wait=60",
		fmt.Sprintf(`{"id": "from-%s", "join": true, "user_data": {"rooms": [%q]}}`, room, room))
	if match.Joined {
		var roster map[string][]string
		require.NoError(t, json.Unmarshal(match.UserData, &roster))
		body, err := json.Marshal(map[string][]string{"rooms": append(roster["rooms"], room)})
		require.NoError(t, err)
		m.Call(http.StatusOK, http.MethodPut, fmt.Sprintf("/allocations/%s/user-data?if=accepting&revision=%d", match.ID, match.Revision), string(body))
	}
	return match
}

func enterRoom(t *testing.T, node string, match Reply, room string) *programtest.Program {
	endpoint := match.Unit.PublicEndpoints[0]
	player := programtest.Start(t, "./cluster.sh", "client", node, "../examples/colyseus/play.mjs", net.JoinHostPort(endpoint.Host, fmt.Sprint(endpoint.Port)), room)
	player.Expect("joined " + room)
	return player
}

func TestColyseusKeepsItsRoomsThroughARollout(t *testing.T) {
	t.Parallel()
	ns, node := NewNamespace(t), strings.TrimSpace(Cluster(t, "colyseus"))
	manifest, err := os.ReadFile("../examples/colyseus/workload.yaml")
	require.NoError(t, err)
	ns.CreateYAML(strings.NewReplacer(
		"  spare: 1\n", "  spare: 1\n  rollout: {minReadyTime: 0s}\n",
		"        env:\n", "        env:\n        - {name: WAIT_SECONDS, value: \"3600\"}\n",
	).Replace(string(manifest)))
	w, m := &api.Workload{ObjectMeta: metav1.ObjectMeta{Name: "rooms"}}, ns.Matchmaker()
	ns.AwaitPool(w)

	// Six rooms take two units. The last room's players are still on their way when the rollout comes.
	matches, players := map[string]Reply{}, map[string]*programtest.Program{}
	for _, room := range []string{"a", "b", "c", "d", "e", "late"} {
		match := openRoom(t, m, room)
		if matches[room] = match; room == "d" {
			ns.Pod(match.Unit.Key).AwaitReason(api.ReasonNotAccepting)
		}
		if room != "late" {
			players[room] = enterRoom(t, node, match, room)
		}
	}
	for room, want := range map[string]string{"a": "from-a", "b": "from-a", "c": "from-a", "d": "from-a", "e": "from-e", "late": "from-e"} {
		require.Equal(t, want, matches[room].ID, room)
	}
	old := []*Pod{ns.Pod(matches["a"].Unit.Key), ns.Pod(matches["e"].Unit.Key)}

	setBuild(ns, w, "2")
	for _, pod := range old {
		awaitNotice(pod, api.DrainReplace)
		pod.AwaitUnit(func(c *assert.CollectT, u *api.Unit) { assert.Equal(c, api.DrainReplace, u.Status.DrainReason) })
	}
	ns.AwaitPool(w)
	ns.AwaitWorkload(w, func(c *assert.CollectT, status api.WorkloadStatus) {
		assert.EqualValues(c, 2, status.AllocatedReplicas)
	})
	assert.Equal(t, "full", m.Call(http.StatusConflict, http.MethodPut, "/allocations/from-e/user-data?if=accepting", `{"rooms": ["refused"]}`).Error)
	fresh := openRoom(t, m, "fresh")
	successor := ns.Pod(fresh.Unit.Key)
	assert.Equal(t, "2", successor.Labels["build"])
	players["fresh"] = enterRoom(t, node, fresh, "fresh")

	finish := func(room string) {
		players[room].Send("hello " + room)
		players[room].Expect("said: hello " + room)
		players[room].Finish(0)
	}
	for room := range players {
		finish(room)
	}
	awaitGone(ns, old[0].Name, &corev1.Pod{})
	players["late"] = enterRoom(t, node, matches["late"], "late")
	finish("late")
	awaitGone(ns, old[1].Name, &corev1.Pod{})

	ns.AwaitEvent("from-fresh", "ended: released")
}
