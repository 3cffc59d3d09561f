//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/api"
)

// flipper turns a unit's accepting signal on and off, and records the periods in which the unit was certainly full.
type flipper struct {
	pod  *Pod
	full [][2]time.Time
}

func (f *flipper) flip(t *testing.T, stop <-chan struct{}) {
	signal := func(value string) {
		status, _, err := f.pod.Call(http.MethodPost, "/accepting", value)
		assert.NoError(t, err)
		assert.Equal(t, http.StatusNoContent, status)
	}
	for {
		signal("false")
		from := time.Now()
		time.Sleep(rand.N(600 * time.Millisecond))
		f.full = append(f.full, [2]time.Time{from, time.Now()})
		signal("true")
		select {
		case <-stop:
			return
		case <-time.After(rand.N(600 * time.Millisecond)):
		}
	}
}

func TestSimultaneousAllocations(t *testing.T) {
	ns := NewNamespace(t)
	m, w := ns.Matchmaker(), ArenaWorkload(20)
	ns.Create(w)
	pods := ns.AwaitPool(w)
	require.Len(t, pods, 20)
	t.Run("both replicas", func(t *testing.T) { allocateSimultaneously(t, ns, m, pods, "plain", func() {}) })
	t.Run("controller killed", func(t *testing.T) {
		controllers := ns.Controllers()
		pids := []int{controllers[0].PID(), controllers[1].PID()}
		allocateSimultaneously(t, ns, m, pods, "kill", func() {
			for i, controller := range controllers {
				controller.Node().Run(t, "kill", "-KILL", strconv.Itoa(pids[i]))
			}
		})
	})
	awaitSystem(t)
}

// allocateSimultaneously sends 100 requests at once for 20 units. Four units are full throughout, four are free, and
// the others keep changing. disturb runs when the first request has been answered.
func allocateSimultaneously(t *testing.T, ns *Namespace, m Matchmaker, pods []*Pod, round string, disturb func()) {
	before := map[string]int64{}
	for _, u := range ns.Units(t) {
		before[u.Name] = u.Status.Allocations
	}
	stop := make(chan struct{})
	var flipping, asking sync.WaitGroup
	stopFlipping := sync.OnceFunc(func() { close(stop); flipping.Wait() })
	defer stopFlipping()
	flippers := map[string]*flipper{}
	for i, pod := range pods[4:] {
		f := &flipper{pod: pod}
		flippers[pod.Name] = f
		if i >= 4 {
			flipping.Go(func() { f.flip(t, stop) })
		}
	}
	for _, pod := range pods[:4] {
		pod.Signal("accepting", "false")
	}

	replies, asked, answered := make([]Reply, 100), time.Now(), make([]time.Time, 100)
	first := make(chan struct{}, len(replies))
	for i := range replies {
		asking.Go(func() {
			// As a matchmaker should, it repeats a request that got a 503 or no answer.
			for try := 0; time.Since(asked) < WaitTimeout; try++ {
				reply, err := m.Via(i+try).Try(t.Context(), http.MethodPost, "/workloads/arena/allocations?wait=6",
					fmt.Sprintf(`{"id": "%s-%d", "user_data": %d}`, round, i, i))
				if err == nil && reply.Status != http.StatusServiceUnavailable {
					replies[i], answered[i] = reply, time.Now()
					break
				}
				time.Sleep(200 * time.Millisecond)
			}
			first <- struct{}{}
		})
	}
	<-first
	disturb()
	asking.Wait()
	stopFlipping()

	given := map[string]string{}
	for i, reply := range replies {
		if reply.Status != http.StatusOK {
			assert.Equal(t, "no-capacity", reply.Error)
			continue
		}
		f := flippers[reply.Unit.Key]
		require.NotNil(t, f, "%s was full throughout", reply.Unit.Key)
		assert.NotContains(t, given, reply.Unit.Key, "given twice")
		given[reply.Unit.Key] = reply.ID
		assert.Equal(t, before[reply.Unit.Key]+1, reply.Generation, "the program saw no allocation but this one")
		awaitFile(f.pod, "user-data.json", strconv.Itoa(i))
		for _, full := range f.full {
			assert.False(t, full[0].Before(asked) && full[1].After(answered[i]), "%s was full from request to answer", reply.Unit.Key)
		}
	}
	t.Logf("%d of 16 units were given", len(given))
	for _, pod := range pods[4:8] {
		assert.Contains(t, given, pod.Name, "it was free while requests were refused")
	}

	awaitHolders := func(want map[string]string) {
		Eventually(t, func(c *assert.CollectT) {
			offered, held, recorded := map[string]string{}, map[string]string{}, map[string]string{}
			for _, u := range ns.Units(c) {
				if u.Status.Allocation != nil {
					offered[u.Name] = u.Status.Allocation.ID
				}
			}
			for _, pod := range pods {
				var file *struct{ ID string }
				require.NoError(c, json.Unmarshal([]byte(pod.Read(c, "allocation.json")), &file))
				if file != nil {
					held[pod.Name] = file.ID
				}
			}
			var list api.AllocationList
			require.NoError(c, ns.Client.List(t.Context(), &list))
			for _, al := range list.Items {
				recorded[al.Status.Unit] = al.ID()
			}
			assert.Equal(c, want, offered)
			assert.Equal(c, want, held)
			assert.Equal(c, want, recorded)
		}, "nothing else is reserved")
	}
	awaitHolders(given)
	require.NoError(t, ns.Client.DeleteAllOf(t.Context(), &api.Allocation{}))
	awaitHolders(map[string]string{})
}
