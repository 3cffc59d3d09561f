//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

const allocatePath = "/workloads/arena/allocations"

// awaitMatchGone waits until an id answers 404.
func awaitMatchGone(m Matchmaker, id string) {
	m.t.Helper()
	Eventually(m.t, func(c *assert.CollectT) {
		reply, err := m.Try(m.t.Context(), http.MethodGet, "/allocations/"+id, "")
		require.NoError(c, err)
		assert.Equal(c, http.StatusNotFound, reply.Status)
	}, "the match %s ends", id)
}

func releaseWhenIdle(w *api.Workload) *api.Workload {
	w.Spec.IdleAction, w.Spec.IdleTimeout = api.IdleRelease, &metav1.Duration{}
	return w
}

func TestIdleUnitIsReleasedAndReused(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	m, pod := ns.Matchmaker(), startSingleUnit(ns, releaseWhenIdle(ArenaWorkload(1)))
	pod.Signal("idle", "")
	for generation, id := range []string{"first", "second"} {
		assert.EqualValues(t, generation+1, m.Allocate(id, "").Generation)
		pod.Signal("busy", "")
		m.Call(http.StatusOK, http.MethodGet, "/allocations/"+id+"?until=busy&wait=60", "")
		pod.Signal("idle", "")
		awaitMatchGone(m, id)
		ns.AwaitEvent(id, "ended: released")
		awaitFile(pod, "allocation.json", "null")
	}
	assert.Equal(t, pod.UID, ns.Pod(pod.Name).UID)
}

func TestUntilBusyWaitsForTheMap(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	m, pod := ns.Matchmaker(), startSingleUnit(ns, ArenaWorkload(1))
	m.Allocate("match", "")
	assert.Equal(t, pod.Name, m.Call(http.StatusAccepted, http.MethodPost, allocatePath+"?until=busy&wait=1", `{"id": "match"}`).Unit.Key)
	loaded := make(chan Reply, 1)
	go func() {
		reply, _ := m.Via(1).Try(t.Context(), http.MethodPost, allocatePath+"?until=busy&wait=60", `{"id": "match"}`)
		loaded <- reply
	}()
	pod.Signal("busy", "")
	assert.Equal(t, http.StatusOK, (<-loaded).Status)
	Cluster(t, "kubectl", "-n", ns.Name, "wait", "unit/"+pod.Name, "--for=jsonpath={.status.allocation.busy}=true", "--timeout=60s")
}

func TestNoShowEndsTheMatch(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	m, w := ns.Matchmaker(), ArenaWorkload(2, exitOnSIGTERM)
	ns.Create(w)
	ns.AwaitPool(w)
	played := ns.Pod(m.Allocate("played", "").Unit.Key)
	crowd := connectPublicPlayers(t, played)
	played.AwaitUnit(func(c *assert.CollectT, u *api.Unit) { assert.Nil(c, u.Status.AcceptedOffer().AwaitedSince) })
	forgotten := ns.Pod(m.Allocate("forgotten", "").Unit.Key)
	world := startRequestUnit(ns, m)
	m.Allocate("in-world", `, "key": "world"`)

	// The field is added last, so that a slow machine cannot make a no-show of the match that has players.
	ns.Edit(w, func() { w.Spec.NoShowTimeout = "1s" })
	for _, id := range []string{"forgotten", "in-world"} {
		ns.AwaitEvent(id, "ended: no-show")
	}
	awaitGone(ns, forgotten.Name, &corev1.Pod{})
	assert.True(t, awaitUnitPhase(ns, world.Name, api.PhaseStopped).Spec.Stopped)
	assert.Len(t, ns.AwaitPool(w), 2)

	ns.Edit(w, func() { releaseWhenIdle(w) })
	for _, pod := range ns.AwaitPool(w) {
		Eventually(t, func(c *assert.CollectT) {
			var now corev1.Pod
			require.NoError(c, ns.Get(pod.Name, &now))
			assert.NotEmpty(c, now.Annotations[api.ReleaseAfterAnnotation])
		})
	}
	reused := m.Allocate("released", "").Unit.Key
	ns.AwaitEvent("released", "ended: no-show")
	assert.Equal(t, reused, m.Allocate("next", "").Unit.Key)
	m.Call(http.StatusOK, http.MethodGet, "/allocations/played", "")
	crowd.Finish()
}

func TestSampleProgramStartsOneMatchHoweverOftenTheRosterChanges(t *testing.T) {
	withBothVolumes(t, sampleProgramStartsOneMatch)
}

func sampleProgramStartsOneMatch(t *testing.T, ns *Namespace) {
	w := ArenaWorkload(1)
	w.Spec.Template.Spec.Containers[0].Image = NodeImage
	w.Spec.Template.Spec.Containers[0].Args = []string{"-e", sampleProgram}
	m, pod := ns.Matchmaker(), startSingleUnit(ns, w)
	var want string
	for generation, id := range []string{"first", "second"} {
		m.Allocate(id, `, "user_data": 0`)
		require.Contains(t, pod.Read(t, "allocation.json"), id, "200 means that the unit has its files")
		want += fmt.Sprintf("%s %d 0\n", id, generation+1)
		Eventually(t, func(c *assert.CollectT) { assert.Equal(c, want, pod.Log(c)) })
		for i := 1; i <= 50; i++ {
			reply := m.Via(i).Call(http.StatusOK, http.MethodPut, fmt.Sprintf("/allocations/%s/user-data?if=accepting&revision=%d", id, i), fmt.Sprint(i))
			require.EqualValues(t, i+1, reply.Revision)
			require.JSONEq(t, fmt.Sprint(i), pod.Read(t, "user-data.json"))
		}
		m.Call(http.StatusNoContent, http.MethodDelete, "/allocations/"+id, "")
	}
	assert.Equal(t, want, pod.Log(t))
}

func TestBackfill(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	m, pod := ns.Matchmaker("zaroz-matchmaker"), ns.StartUnits(ArenaPod("unit", 1))[0]
	const original, path = `, "user_data": ["ann"]`, "/allocations/match/user-data"
	m.Allocate("match", original)
	tag := strings.TrimSpace(pod.Sh(`curl -s -o /dev/null -D - --unix-socket /zaroz/signal.sock http://unit/user-data | sed -n 's/^[Ee][Tt]ag: *//p'`))
	polled := make(chan string, 1)
	go func() {
		out, _ := pod.Exec("curl", "-s", "-H", "If-None-Match: "+tag, "--unix-socket", "/zaroz/signal.sock", "http://unit/user-data?wait=25")
		polled <- out
	}()
	m.Call(http.StatusOK, http.MethodPut, path+"?revision=1", `["ann", "bob"]`)
	assert.JSONEq(t, `["ann", "bob"]`, <-polled)
	assert.Equal(t, "conflict", m.Via(1).Call(http.StatusConflict, http.MethodPut, path+"?revision=1", `["ann", "cy"]`).Error)

	writeSignal(t, pod, "accepting", "false")
	assert.Equal(t, "full", m.Call(http.StatusConflict, http.MethodPut, path+"?if=accepting", `["ann", "bob", "cy"]`).Error)
	m.Call(http.StatusOK, http.MethodPut, path+"?if=accepting&revision=1", `["ann", "bob"]`)
	assert.JSONEq(t, `["ann", "bob"]`, string(m.Allocate("match", original).UserData), "a repeat of the POST")

	kubectl := func(args ...string) { Cluster(t, append([]string{"kubectl", "-n", ns.Name}, args...)...) }
	kubectl("patch", "allocation/match", "--type=json", "-p", `[{"op": "add", "path": "/spec/backfill", "value": {"id": "late", "ifAccepting": true, "userData": 1}}]`)
	kubectl("wait", "allocation/match", `--for=jsonpath={.status.backfills[?(@.id=="late")].result}=full`, "--timeout=60s")
	kubectl("patch", "allocation/match", "--type=merge", "-p", `{"spec": {"userDataJSON": null, "userData": ["dee"]}}`)
	kubectl("wait", "allocation/match", "--for=jsonpath={.status.revision}=3", "--timeout=60s")
	assert.JSONEq(t, `["dee"]`, pod.Read(t, "user-data.json"))
}

func TestSeveralRoomsShareAProcess(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	m, w := ns.Matchmaker(), releaseWhenIdle(ArenaWorkload(2))
	ns.Create(w)
	ns.AwaitPool(w)
	// openRoom joins, or else starts, and returns the match that has the room.
	openRoom := func(room string) Reply {
		reply := m.Allocate(room, fmt.Sprintf(`, "join": true, "selectors": ["mode=none", ""], "user_data": [%q]`, room))
		if reply.Joined {
			rooms := fmt.Sprintf("%s,%q]", strings.TrimSuffix(string(reply.UserData), "]"), room)
			m.Call(http.StatusOK, http.MethodPut, fmt.Sprintf("/allocations/%s/user-data?if=accepting&revision=%d", reply.ID, reply.Revision), rooms)
		}
		return reply
	}
	pod := ns.Pod(openRoom("a").Unit.Key)
	pod.Signal("busy", "")
	// The replica that has answered the first call has seen that match.
	assert.Equal(t, "a", openRoom("b").ID, "a busy match is joined before a free unit is taken")
	assert.JSONEq(t, `["a", "b"]`, pod.Read(t, "user-data.json"))

	pod.Signal("accepting", "false")
	next := openRoom("c")
	assert.Equal(t, "c", next.ID)
	assert.NotEqual(t, pod.Name, next.Unit.Key)
	ns.CreateYAML("{apiVersion: zaroz.dev/v1, kind: Allocation, metadata: {name: d}, spec: {workload: arena, join: true}}")
	assert.Equal(t, "c", awaitAllocation(ns, "d", api.Joined).Status.Joined)

	pod.Signal("idle", "")
	awaitMatchGone(m, "a")
	m.Call(http.StatusNoContent, http.MethodDelete, "/allocations/c", "")
	awaitGone(ns, "d", &api.Allocation{})
}

func TestJoinForgetsAnIdle(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	m, pod := ns.Matchmaker(), ns.StartUnits(ArenaPod("unit", 1))[0]
	m.Allocate("match", "")
	pod.Signal("idle", "")
	awaitActivity(pod, api.Idle)
	assert.Equal(t, "match", m.Allocate("other", `, "join": true`).ID)
	awaitActivity(pod, "")
}

func TestListsSayWhatIsRunning(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	ranked := ArenaPod("b", 2)
	ranked.Labels["mode"] = "ranked"
	m, pods := ns.Matchmaker("zaroz-matchmaker"), ns.StartUnits(ArenaPod("a", 1), ranked, ArenaPod("c", 1), ArenaPod("free", 2))
	for _, key := range []string{"a", "b", "c"} {
		m.Allocate("on-"+key, `, "key": "`+key+`"`)
	}
	pods[2].Signal("accepting", "false")
	for query, want := range map[string]string{
		"/allocations?limit=2":                        "on-a on-b | on-c | ",
		"/allocations?workload=arena&accepting=true":  "on-a on-b | ",
		"/allocations?selector=mode%3Dranked":         "on-b | ",
		"/units?limit=3":                              "a b c | free | ",
		"/units?accepting=false&selector=mode!%3Done": "c | ",
	} {
		Eventually(t, func(c *assert.CollectT) {
			var got, next string
			for page := 0; page == 0 || next != ""; page++ {
				reply, err := m.Via(page).Try(t.Context(), http.MethodGet, query+"&continue="+next, "")
				require.NoError(c, err)
				for _, item := range reply.Items {
					got += item.ID + item.Key + " "
				}
				got, next = got+"| ", reply.Continue
			}
			assert.Equal(c, want, got)
		}, query)
	}
	var labelled api.AllocationList
	require.NoError(t, ns.Client.List(t.Context(), &labelled, client.MatchingLabels{api.WorkloadLabel: "arena"}))
	assert.Len(t, labelled.Items, 3)
}

func TestIDFindsItsMatch(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	m, pod := ns.Matchmaker(), startSingleUnit(ns, ArenaWorkload(1))
	const id = "01JQ8Z3V5N6R7T8W9X0Y1Z2A3B"
	m.Allocate(id, `, "user_data": ["ann"]`)
	assert.JSONEq(t, `["ann"]`, string(m.Via(1).Call(http.StatusOK, http.MethodGet, "/allocations/"+id, "").UserData))
	ns.awaitStatus(id, "runs on unit "+pod.Name, "logs "+pod.Name)
	for _, selector := range [][]string{{"allocations", "--field-selector=spec.id=" + id}, {"units", "--field-selector=status.allocation.id=" + id}, {"pods", "-l", api.AllocationKey + "=" + id}} {
		Eventually(t, func(c *assert.CollectT) {
			out, _ := script(append([]string{"kubectl", "-n", ns.Name, "get"}, selector...)...)
			assert.Contains(c, out, pod.Name)
		}, selector[0])
	}
	Eventually(t, func(c *assert.CollectT) { assert.Contains(c, pod.Node().Agent(t).Log(c), id) })

	pod.Kill()
	ns.awaitStatus(id, "has ended: failed, exit code 137")
}

func TestRefusalSaysWhy(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	m, w := ns.Matchmaker(), ArenaWorkload(1, "-ready=false")
	w.Spec.MaxReplicas = new(int32(1))
	ns.Create(w)
	awaitRefusal := func(body, reason string) {
		t.Helper()
		Eventually(t, func(c *assert.CollectT) {
			reply, err := m.Try(t.Context(), http.MethodPost, allocatePath, body)
			require.NoError(c, err)
			assert.Equal(c, reason, reply.Reason, reply.Body)
		})
	}
	pod := ns.onlyPod(api.WorkloadLabel, "arena")
	awaitRefusal("", "starting")
	pod.Signal("ready", "")
	awaitRefusal(`{"selector": "mode=none"}`, "no-match")
	m.Allocate("match", "")
	awaitRefusal("", "max-replicas")
	awaitRefusal(`{"key": "`+pod.Name+`"}`, "key-taken")
}

func TestRefusalBlamesANodeThatDoesNotAnswer(t *testing.T) {
	ns := NewNamespace(t)
	m, pod := ns.Matchmaker(), ns.StartUnits(ArenaPod("unit", 1))[0]
	freezeThenKill(t, Node(1).Agent(t), func() {
		assert.Equal(t, "nodes-not-answering", m.Call(http.StatusTooManyRequests, http.MethodPost, allocatePath, `{"id": "late"}`).Reason)
	})
	awaitSocket(t, pod)
	assert.EqualValues(t, 1, m.Allocate("next", "").Generation, "the offer that was withdrawn has started no match")
	awaitSystem(t)
}
