//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

// sampleProgram is a unit in Node.js that prints each match that it starts. It says ready before it watches the
// files, which the contract allows.
const sampleProgram = `
const { watch, readFileSync, writeFileSync } = require("node:fs");
const read = name => readFileSync("/zaroz/" + name, "utf8");
const signal = (name, body = "") => writeFileSync("/zaroz/signals/" + name, body);
signal("ready");
watch("/zaroz/allocation.json", () => {
  const allocation = JSON.parse(read("allocation.json"));
  if (allocation) console.log(allocation.id, allocation.generation, read("user-data.json").trim());
});
watch("/zaroz/state.json", () => {
  if (JSON.parse(read("state.json")).draining) { signal("accepting", "false"); process.exit(0); }
});`

func TestSampleProgramPlaysEachMatchOnce(t *testing.T) {
	withBothVolumes(t, sampleProgramPlaysEachMatchOnce)
}

func sampleProgramPlaysEachMatchOnce(t *testing.T, ns *Namespace) {
	m := ns.Matchmaker()
	w := ArenaWorkload(0)
	w.Spec.Template.Spec.Containers[0].Image = NodeImage
	w.Spec.Template.Spec.Containers[0].Args = []string{"-e", sampleProgram}
	ns.Create(w)

	const userData = `{"players":["ana","<bo>"],"seed":123456789012345678901234567890}`
	early := make(chan Reply, 1)
	go func() {
		reply, _ := m.Try(t.Context(), http.MethodPost, "/workloads/arena/allocations?wait=60", `{"id": "first", "user_data": `+userData+`}`)
		early <- reply
	}()
	awaitAllocation(ns, "first", api.Pending)
	m.Via(1).Call(http.StatusAccepted, http.MethodGet, "/allocations/first", "")
	ns.Edit(w, func() { w.Spec.Replicas = new(int32(1)) })
	first := <-early
	require.Equal(t, http.StatusOK, first.Status, first.Body)
	pod := ns.Pod(first.Unit.Key)
	var answer struct{ Unit json.RawMessage }
	require.NoError(t, json.Unmarshal([]byte(first.Body), &answer))
	assert.JSONEq(t, pod.Read(t, "unit.json"), string(answer.Unit))
	want := "first 1 " + userData + "\n"
	awaitLog := func() { Eventually(t, func(c *assert.CollectT) { assert.Equal(c, want, pod.Log(c)) }) }
	awaitLog()

	assert.Equal(t, first.Body, m.Via(1).Allocate("first", `, "user_data": `+userData).Body, "a retry")
	assert.Equal(t, first.Body, m.Call(http.StatusOK, http.MethodGet, "/allocations/first", "").Body)
	m.Call(http.StatusConflict, http.MethodPost, "/workloads/arena/allocations", `{"id": "first", "user_data": 1}`)
	assert.Equal(t, "no-capacity", m.Call(http.StatusTooManyRequests, http.MethodPost, "/workloads/arena/allocations", "").Error)

	last := "first"
	for i, id := range []string{"Match #2/ü", "third"} {
		m.Via(i).Call(http.StatusNoContent, http.MethodDelete, "/allocations/"+url.PathEscape(last), "")
		next := m.Via(i).Allocate(id, `, "user_data": ["cy"]`)
		assert.Equal(t, first.Unit.Key, next.Unit.Key)
		want, last = want+fmt.Sprintf("%s %d [\"cy\"]\n", id, i+2), id
		awaitLog()
	}

	// It is allocated, so only its own exit can end it.
	m.Call(http.StatusAccepted, http.MethodPost, "/units/"+pod.Name+"/stop", "")
	awaitGone(ns, pod.Name, &api.Unit{})
	awaitGone(ns, "third", &api.Allocation{})
	assert.Len(t, ns.AwaitPool(w), 1)

	m.Call(http.StatusBadRequest, http.MethodPost, "/workloads/arena/allocations", `{"user_data": `+userData)
	for _, ours := range append(ns.Controllers(), Node(1).Agent(t), Node(2).Agent(t)) {
		log := ours.Log(t)
		assert.NotEmpty(t, log)
		assert.NotContains(t, log, "123456789012345678901234567890", "%s logs user data", ours.Name)
	}
}

func TestAllocationObjectsTakeAnyPod(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	ranked := ArenaPod("ranked", 1)
	ranked.Labels["mode"] = "ranked"
	pods := ns.StartUnits(ranked, ArenaPod("casual", 2))
	allocate := func(name, more string) {
		ns.CreateYAML(fmt.Sprintf("{apiVersion: zaroz.dev/v1, kind: Allocation, metadata: {name: %s}, spec: {workload: arena, %s}}", name, more))
	}

	allocate("one", "id: Final, selector: {matchLabels: {mode: ranked}}, userData: {teams: 2}")
	Cluster(t, "kubectl", "-n", ns.Name, "wait", "--for=condition=Allocated", "allocation/one", "--timeout=60s")
	one := awaitAllocation(ns, "one", api.Allocated)
	assert.Equal(t, "ranked", one.Status.Unit)
	awaitFile(pods[0], "user-data.json", `{"teams": 2}`)
	assert.Equal(t, "ranked", ns.Matchmaker().Call(http.StatusOK, http.MethodGet, "/allocations/Final", "").Unit.Key)

	replaced := one.DeepCopy()
	replaced.Spec.Candidate = nil
	require.ErrorContains(t, ns.Client.Update(t.Context(), replaced), "instead of replace")
	removeNode := client.RawPatch(types.MergePatchType, []byte(`{"spec": {"node": null}}`))
	require.ErrorContains(t, ns.Client.Patch(t.Context(), pods[0].AwaitReason(""), removeNode), "instead of replace")

	copied := &api.Allocation{ObjectMeta: metav1.ObjectMeta{Name: "copy"}, Spec: one.Spec}
	require.ErrorContains(t, ns.Client.Create(t.Context(), copied), "spec.candidate is written by the controller")
	allocate("twin", "id: Final")
	awaitAllocationMessage(ns, "twin", "the Allocation one has the same id")
	ns.Delete(&api.Allocation{ObjectMeta: metav1.ObjectMeta{Name: "twin"}})
	allocate("garbled", "userDataJSON: '{'")
	awaitAllocationMessage(ns, "garbled", "not valid JSON")
	allocate("two", "selector: {matchLabels: {mode: ranked}}")
	awaitAllocationMessage(ns, "two", "no free unit matches the selector")
	ns.Delete(one)
	assert.EqualValues(t, 2, awaitAllocation(ns, "two", api.Allocated).Status.Generation)
	awaitFile(pods[0], "user-data.json", "null")

	pods[0].Kill()
	awaitGone(ns, "two", &api.Allocation{})
	ns.Matchmaker().Call(http.StatusAccepted, http.MethodDelete, "/units/casual", "")
	awaitGone(ns, "casual", &corev1.Pod{})
}

func TestRequestThatEndsLeavesNothingReserved(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	m := ns.Matchmaker()
	pod := ns.StartUnits(ArenaPod("unit", 1))[0]
	// The controller may not know yet that the unit is full, but its node does.
	for i := range 10 {
		pod.Signal("accepting", "true")
		pod.AwaitReason("")
		pod.Signal("accepting", "false")
		m.Via(i).Call(http.StatusTooManyRequests, http.MethodPost, "/workloads/arena/allocations", "")
	}
	m.Call(http.StatusTooManyRequests, http.MethodPost, "/workloads/arena/allocations?wait=1", "")

	ctx, abandon := context.WithCancel(t.Context())
	defer abandon()
	go func() { _, _ = m.Try(ctx, http.MethodPost, "/workloads/arena/allocations?wait=60", `{"id": "gone"}`) }()
	awaitAllocation(ns, "gone", api.Pending)
	abandon()
	awaitGone(ns, "gone", &api.Allocation{})

	var left api.AllocationList
	require.NoError(t, ns.Client.List(t.Context(), &left))
	assert.Empty(t, left.Items)
	pod.Signal("accepting", "true")
	assert.EqualValues(t, 1, m.Allocate("real", "").Generation)
}

func TestAPIRefusals(t *testing.T) {
	t.Parallel()
	ns, other := NewNamespace(t), NewNamespace(t)
	ns.Create(ArenaWorkload(0))
	m, limited, stranger := ns.Matchmaker(), ns.Matchmaker("zaroz-matchmaker"), other.Matchmaker()
	stranger.Namespace = ns.Name
	anonymous, expired := m, m
	anonymous.Token, expired.Token = "", "no-longer-good"
	const allocate = "POST /workloads/arena/allocations"
	for _, c := range []struct {
		who        Matchmaker
		call, body string
		status     int
		says       string
	}{
		{anonymous, allocate, "", 401, "Bearer"},
		{expired, allocate, "", 401, "does not accept"},
		{stranger, allocate, "", 403, "may not create allocations"},
		{stranger, "GET /allocations/x", "", 403, "may not get"},
		{stranger, "DELETE /allocations/x", "", 403, "may not delete"},
		{stranger, "GET /units/x", "", 403, "may not get units"},
		{limited, "PUT /workloads/arena/units/x", "", 403, "may not create units"},
		{limited, "POST /units/x/stop", "", 403, "may not update"},
		{limited, "DELETE /units/x", "", 403, "may not delete units"},
		{m, allocate, `{"userData": 1}`, 400, "user_data"},
		{m, allocate, `{"id": "` + strings.Repeat("é", 65) + `"}`, 400, "128"},
		{m, allocate + "?wait=soon", "", 400, "wait"},
		{m, allocate, `{"user_data": "` + strings.Repeat("x", api.MaxUserData) + `"}`, 413, "65536"},
		{m, allocate, strings.Repeat(" ", 1<<20), 413, "body"},
		{m, allocate, `{"key": "nobody"}`, 404, "no unit"},
		{m, "POST /workloads/arnea/allocations", "", 404, "no workload"},
		{m, "PUT /workloads/arnea/units/x", "", 404, "no workload"},
		{m, "PUT /workloads/arena/units/Ana", "", 400, "lower-case"},
		{m, "PUT /workloads/arena/units/x", `{"labels": {"a b": "c"}}`, 400, "labels"},
		{m, "GET /allocations/x", "", 404, "no allocation"},
		{m, "GET /units/..%2Fsecrets", "", 400, "key"},
		{m, "GET /workloads/arena/allocations", "", 405, "POST"},
		{m, "GET /fleets", "", 404, "no such path"},
		{m, allocate, "\ufeff{}\r\n", 429, "no unit is free"},
	} {
		method, path, _ := strings.Cut(c.call, " ")
		assert.Contains(t, c.who.Call(c.status, method, path, c.body).Message, c.says)
	}
	assert.Empty(t, ns.Units(t))
}

func TestAPISaysUnreachableInAnOutage(t *testing.T) {
	ns := NewNamespace(t)
	m, controllers := ns.Matchmaker(), ns.Controllers()
	w := ArenaWorkload(1)
	ns.Create(w)
	pod := ns.AwaitPool(w)[0]
	pod.Signal("accepting", "false")
	pids := []int{controllers[0].PID(), controllers[1].PID()}
	for i, how := range []string{"drop", "freeze", "stop"} {
		waiting := make(chan Reply, 1)
		go func() {
			reply, _ := m.Via(i).Try(t.Context(), http.MethodPost, "/workloads/arena/allocations?wait=60", `{"id": "`+how+`"}`)
			waiting <- reply
		}()
		awaitAllocation(ns, how, api.Pending)
		end, began := Outage(t, how), time.Now()
		clock := startStopwatch(t, controllers...)
		fresh := m.Via(i+1).Call(http.StatusServiceUnavailable, http.MethodPost, "/workloads/arena/allocations", "")
		assert.Equal(t, "region-unreachable", fresh.Error)
		assert.NotEmpty(t, fresh.Header.Get("Retry-After"))
		assert.Equal(t, "region-unreachable", (<-waiting).Error)
		clock.assertWithin(unreachableWithin, how+": a new and a waiting request got 503")
		if how == "stop" {
			time.Sleep(16*time.Second - time.Since(began)) // This outlasts the leader's Lease.
			assert.Equal(t, pids, []int{controllers[0].PID(), controllers[1].PID()}, "no replica exits")
			controllers[0].Kill()
			Eventually(t, func(c *assert.CollectT) {
				reply, err := m.Try(t.Context(), http.MethodGet, "/units/x", "")
				require.NoError(c, err)
				assert.Equal(c, "region-unreachable", reply.Error)
			}, "a replica that restarts in the outage says so too")
		}
		end()
		returned := time.Now()
		ns.Edit(w, func() { w.Spec.MaxReplicas = new(int32(10 + i)) })
		ns.AwaitWorkload(w, func(c *assert.CollectT, _ api.WorkloadStatus) {
			for replica := range 2 {
				reply, err := m.Via(replica).Try(t.Context(), http.MethodPost, "/workloads/arena/allocations", "")
				require.NoError(c, err)
				assert.Equal(c, "no-capacity", reply.Error)
			}
		})
		t.Logf("%s: caught up after %v", how, time.Since(returned))
	}
	ns.Controllers()
	pod.Signal("accepting", "true")
	assert.EqualValues(t, 1, m.Allocate("stop", "").Generation, "the retry gets the unit, not a request that died")
}
