package kube

import (
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/notify"
	"zaroz.dev/zaroz/node/record"
)

// hesitantUnit takes its Unit object for another pod's at first, as it does while the pod's annotation is wrong.
type hesitantUnit struct {
	fullUnit
	calls int
}

func (u *hesitantUnit) OnObject(*api.Unit) (bool, error) {
	u.calls++
	return u.calls > 1, nil
}

func TestVersionIsHandedOverUntilTheUnitTakesIt(t *testing.T) {
	c, _ := scriptedAPI(t)
	c.Health.Set(io.EOF) // This keeps the Reporter from writing.
	u := &hesitantUnit{}
	r := NewReporter(c, NewUnits(c), NewAllocations(c), u, record.Pod{}, notify.New())
	r.units.byName = map[types.NamespacedName]*api.Unit{r.name: {}}
	for range 4 {
		r.Sync(t.Context())
	}
	require.Equal(t, 2, u.calls)
}

// stuckUnit cannot take its Allocations, as when its directory is broken.
type stuckUnit struct{ fullUnit }

func (stuckUnit) OnAllocations([]*api.Allocation) error { return io.EOF }
func (stuckUnit) Warn(string, string, error)            {}

func TestUnitThatCannotTakeItsAllocationsIsStillReported(t *testing.T) {
	c, next := scriptedAPI(t)
	c.writes = prometheus.NewCounterVec(prometheus.CounterOpts{Name: "writes"}, []string{"result"})
	pod := record.Pod{Namespace: "games", Name: "arena-0", Unit: "u1", Shield: "true"}
	allocations := NewAllocations(c)
	allocations.byPod = map[types.UID][]*api.Allocation{}
	r := NewReporter(c, NewUnits(c), allocations, stuckUnit{fullUnit{pod: pod}}, pod, notify.New())
	r.applied = &api.Unit{ObjectMeta: metav1.ObjectMeta{Namespace: "games", Name: "arena-0", UID: "u1"}, Spec: api.UnitSpec{Node: c.Node}}
	r.applied.Status.Accepting = true
	r.units.byName = map[types.NamespacedName]*api.Unit{r.name: r.applied}
	again := make(chan time.Duration)
	go func() {
		wait, _ := r.Sync(t.Context())
		again <- wait
	}()
	call := next()
	require.Contains(t, call.URL.Path, "/units/arena-0/status")
	call.WriteHeader(http.StatusInternalServerError)
	call.end()
	require.Positive(t, <-again)
}
