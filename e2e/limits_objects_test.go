//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"zaroz.dev/zaroz/api"
)

// raw makes a request for one of Zaroz's resources, and does not decode the answer.
func (ns *Namespace) raw(method, path, body string) rest.Result {
	request := Clientset.RESTClient().Verb(method).AbsPath("/apis/zaroz.dev/v1/namespaces", ns.Name, path).Body([]byte(body))
	if method == http.MethodPatch {
		request.SetHeader("Content-Type", string(types.MergePatchType))
	}
	return request.Do(context.WithoutCancel(ns.t.Context()))
}

func nested(open, inner, end string, depth int) string {
	return strings.Repeat(open, depth) + inner + strings.Repeat(end, depth)
}

func allocationJSON(name, moreSpec string) string {
	return fmt.Sprintf(`{"apiVersion": "zaroz.dev/v1", "kind": "Allocation", "metadata": {"name": %q}, "spec": {"workload": "arena", %s}}`, name, moreSpec)
}

func TestUnreadableObjectsFailAlone(t *testing.T) {
	// The empty array on each level gets this past admission, as if it had been stored before an upgrade.
	deep := nested("[[],", "[]", "]", 9997)
	// The API server accepts this as a time, but Go cannot parse it.
	const badTime = "2026-01-01T00:00:00+99:99"
	ns, w := NewNamespace(t), ArenaWorkload(2)
	ns.Create(w)
	ns.AwaitPool(w)
	playing := ns.Pod(ns.Matchmaker().Allocate("playing", "").Unit.Key)
	broken := ArenaWorkload(0)
	broken.Name = "broken"
	ns.Create(broken, &api.Unit{ObjectMeta: metav1.ObjectMeta{Name: "world"}, Spec: api.UnitSpec{Workload: "arena", Stopped: true}})

	t.Cleanup(func() {
		for _, path := range []string{"units/" + playing.Name, "workloads/broken"} {
			assert.NoError(t, ns.raw(http.MethodPatch, path, `{"spec": {"userData": null}}`).Error())
		}
		assert.NoError(t, ns.raw(http.MethodPatch, "units/world/status", `{"status": {"allocation": null}}`).Error())
		assert.NoError(t, ns.raw(http.MethodDelete, "allocations", "").Error())
	})
	require.NoError(t, ns.raw(http.MethodPost, "allocations", allocationJSON("deep", `"userData": `+deep)).Error())
	for path, patch := range map[string]string{
		"units/" + playing.Name:      `{"spec": {"userData": ` + deep + `}}`,
		"workloads/broken":           `{"spec": {"userData": ` + deep + `}}`,
		"allocations/playing/status": `{"status": {"allocatedAt": "` + badTime + `"}}`,
		"units/world/status":         `{"status": {"allocation": {"token": "t", "id": "i", "state": "Ended", "allocatedAt": "` + badTime + `"}}}`,
	} {
		require.NoError(t, ns.raw(http.MethodPatch, path, patch).Error(), path)
	}
	for _, resource := range []string{"workloads", "units", "allocations"} {
		require.NoError(t, ns.raw(http.MethodGet, resource, "").Error(), "the API server lists %s", resource)
	}

	for _, controller := range ns.Controllers() {
		require.NoError(t, Kube.Delete(t.Context(), controller.Pod))
	}
	m := ns.Matchmaker()
	assert.NotEqual(t, playing.Name, m.Allocate("next", "").Unit.Key)
	ns.Edit(w, func() { w.Spec.MaxReplicas = new(int32(9)) })
	ns.AwaitWorkload(w, func(c *assert.CollectT, status api.WorkloadStatus) {
		assert.EqualValues(c, 2, status.AllocatedReplicas)
	})
	assert.Equal(t, playing.Name, m.Call(http.StatusOK, http.MethodGet, "/allocations/playing", "").Unit.Key)
	assert.Contains(t, playing.Read(t, "allocation.json"), "playing")

	ns.AwaitEvent("deep", "nested")
	ns.AwaitEvent("playing", "status.allocatedAt")
	ns.AwaitEvent("world", "status.allocation.allocatedAt")
	ns.AwaitEvent(playing.Name, "nested")
	report, err := zaroz(t.Context(), "status", "-n", ns.Name).CombinedOutput()
	require.NoError(t, err, "%s", report)
	for _, object := range []string{"allocation/deep", "allocation/playing", "unit/world", "workload/broken"} {
		assert.Contains(t, string(report), object)
	}
}

func TestBadAllocationsAreRefusedAtOnce(t *testing.T) {
	t.Parallel()
	ns := NewNamespace(t)
	ns.Create(ArenaWorkload(0))
	m := ns.Matchmaker()
	create := func(name, moreSpec string) error {
		return ns.raw(http.MethodPost, "allocations", allocationJSON(name, moreSpec)).Error()
	}
	for i, form := range [][2]string{{"[", "]"}, {`{"[\"]":`, "}"}} {
		deepest, tooDeep := nested(form[0], "null", form[1], api.MaxUserDataDepth), nested(form[0], "null", form[1], api.MaxUserDataDepth+1)
		m.Call(http.StatusTooManyRequests, http.MethodPost, "/workloads/arena/allocations", `{"user_data": `+deepest+`}`)
		assert.Contains(t, m.Call(http.StatusBadRequest, http.MethodPost, "/workloads/arena/allocations", `{"user_data": `+tooDeep+`}`).Message, "nested")
		assert.Contains(t, m.Call(http.StatusBadRequest, http.MethodPut, "/workloads/arena/units/x", `{"user_data": `+tooDeep+`}`).Message, "nested")
		assert.NoError(t, create(fmt.Sprint("value-", i), `"userData": `+deepest))
		assert.NoError(t, create(fmt.Sprint("text-", i), fmt.Sprintf(`"userDataJSON": %q`, deepest)))
		assert.ErrorContains(t, create("refused", `"userData": `+tooDeep), "nested")
		assert.ErrorContains(t, create("refused", fmt.Sprintf(`"userDataJSON": %q`, tooDeep)), "nested")
		assert.ErrorContains(t, ns.raw(http.MethodPatch, "workloads/arena", `{"spec": {"userData": `+tooDeep+`}}`).Error(), "nested")
	}
	assert.NoError(t, create("brackets", `"userData": "`+strings.Repeat("[", api.MaxUserData-2)+`"`))
	assert.NoError(t, create("wide", `"userData": [`+strings.Repeat(`{"a":"\"[["},`, 5000)+`1.5]`))

	for _, id := range []string{".", ".."} {
		assert.Contains(t, m.Call(http.StatusBadRequest, http.MethodPost, "/workloads/arena/allocations", `{"id": "`+id+`"}`).Message, "path")
		assert.ErrorContains(t, create("refused", `"id": "`+id+`"`), "path")
		assert.Contains(t, m.Call(http.StatusNotFound, http.MethodDelete, "/allocations/"+id, "").Message, `no allocation "`+id+`"`)
	}
}
