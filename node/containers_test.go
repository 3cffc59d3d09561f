package node

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"k8s.io/apimachinery/pkg/types"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"zaroz.dev/zaroz/unitdir"
)

// emptyRuntime has no containers, and counts how often it is asked for them.
type emptyRuntime struct {
	cri.RuntimeServiceClient
	err      error
	listings atomic.Int32
}

func (r *emptyRuntime) ListContainers(context.Context, *cri.ListContainersRequest, ...grpc.CallOption) (*cri.ListContainersResponse, error) {
	r.listings.Add(1)
	return &cri.ListContainersResponse{}, r.err
}

func TestContainerPollingBacksOff(t *testing.T) {
	for name, c := range map[string]struct {
		container container
		err       error
	}{
		"a unit never starts":    {},
		"a unit has crashed":     {container: container{ID: "c1", State: exited, Cleared: true}},
		"the runtime is failing": {err: errors.New("it is restarting")},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				runtime := &emptyRuntime{err: c.err}
				a := &agent{Config: Config{Log: slog.New(slog.DiscardHandler)}, runtime: &containerRuntime{client: runtime}, containersChanged: newBell()}
				u := newUnit(a, record{Pod: pod{UID: "p1"}, Container: c.container})
				u.dir, a.units = new(unitdir.Dir), &roster{units: map[types.UID]*unit{u.uid: u}}
				go a.followContainers(t.Context())
				listingsIn := func(d time.Duration) int {
					time.Sleep(d)
					synctest.Wait()
					return int(runtime.listings.Swap(0))
				}
				require.GreaterOrEqual(t, listingsIn(time.Second), 5)
				require.Less(t, listingsIn(time.Minute), 25)
				require.Equal(t, 12, listingsIn(time.Minute))

				u.mu.Lock()
				u.dir = nil // The stand-in cannot be shown anything.
				u.mu.Unlock()
				u.hearPod(&sighting{pod: pod{UID: "p1", ContainerID: "c2"}})
				require.Equal(t, 1, listingsIn(0), "the kubelet's news of a container is followed up at once")
			})
		})
	}
}
