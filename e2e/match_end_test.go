//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
)

func TestEachEndSaysWhy(t *testing.T) {
	t.Parallel()
	ns, w := NewNamespace(t), ArenaWorkload(4)
	// The program exits with the code that is put into a file, and with 0 on its drain notice.
	w.Spec.Template.Spec.Containers[0].Image, w.Spec.Template.Spec.Containers[0].Args = NodeImage, []string{"-e", sampleProgram + `
		setInterval(() => { try { process.exit(Number(read("exit"))) } catch {} }, 50);`}
	m := ns.Matchmaker()
	ns.Create(w)
	pool := ns.AwaitPool(w)
	changes, err := Kube.Watch(t.Context(), &api.AllocationList{}, client.InNamespace(ns.Name))
	require.NoError(t, err)
	defer changes.Stop()
	var last sync.Map
	go func() {
		for event := range changes.ResultChan() {
			if al, ok := event.Object.(*api.Allocation); ok && event.Type == watch.Deleted {
				last.Store(al.Name, fmt.Sprint(al.Status.End))
			}
		}
	}()
	exit := func(pod *Pod, code string) {
		require.NoError(t, os.WriteFile(pod.Path("exit.new"), []byte(code), 0o644))
		require.NoError(t, os.Rename(pod.Path("exit.new"), pod.Path("exit")))
	}
	for i, id := range []string{"released", "exited", "failed", "drained"} {
		m.Allocate(id, `, "key": "`+pool[i].Name+`"`)
	}
	m.Call(http.StatusNoContent, http.MethodDelete, "/allocations/released", "")
	exit(pool[1], "0")
	exit(pool[2], "3")
	m.Call(http.StatusAccepted, http.MethodPost, "/units/"+pool[3].Name+"/stop", "")

	for id, want := range map[string]string{"released": "released", "exited": "exited, exit code 0", "failed": "failed, exit code 3", "drained": "drained, exit code 0"} {
		Eventually(t, func(c *assert.CollectT) {
			end, _ := last.Load(id)
			assert.Equal(c, want, end)
			var counted float64
			for _, controller := range ns.Controllers() {
				page := parseMetrics(t, fetchPage(c, controller.metricsAddr(), "/metrics"))
				counted += page.Sum("zaroz_allocations_ended_total", Labels{"workload_namespace": {ns.Name}, "reason": {id}})
			}
			assert.EqualValues(c, 1, counted)
		}, id)
		ns.AwaitEvent(id, "ended: "+want)
		m.Call(http.StatusNotFound, http.MethodGet, "/allocations/"+id, "")
	}
	m.Allocate("failed", "")
}

func TestMatchWhosePodVanishesIsLost(t *testing.T) {
	ns := NewNamespace(t)
	m, pod := ns.Matchmaker(), ns.StartUnits(ArenaPod("unit", 1))[0]
	m.Allocate("match", "")
	// This is what Kubernetes does with the pods of a node that is gone.
	freezeThenKill(t, Node(1).Agent(t), func() {
		ns.Delete(pod.Pod, client.GracePeriodSeconds(0))
		ns.AwaitEvent("match", "ended: lost")
	})
	awaitSystem(t)
}
