package workload

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/tools/record"
	testingclock "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
)

// countedLists answers every list with err.
type countedLists struct {
	client.Client
	err   error
	lists int
}

func (c *countedLists) List(context.Context, client.ObjectList, ...client.ListOption) error {
	c.lists++
	return c.err
}

func TestClaimsAreProtectedAgainAfterAnError(t *testing.T) {
	w := &api.Workload{ObjectMeta: metav1.ObjectMeta{Name: "arena", UID: "1"}}
	require.NoError(t, yaml.Unmarshal([]byte("volumeClaimTemplates: [{metadata: {name: saves}}]"), &w.Spec))
	server, events := &countedLists{err: errors.New("the API server is away")}, record.NewFakeRecorder(10)
	clock := testingclock.NewFakeClock(time.Now())
	r := &pools{Cluster: &cluster.Cluster{Client: server, Events: events}, protected: cache.NewExpiringWithClock(clock)}

	require.Equal(t, time.Minute, r.protect(t.Context(), w))
	require.Equal(t, time.Minute, r.protect(t.Context(), w), "a round in between keeps the timer")
	require.Equal(t, 1, server.lists)
	require.Len(t, events.Events, 1)
	require.Contains(t, <-events.Events, "the API server is away")

	server.err = nil
	for range 2 {
		clock.Step(time.Minute)
		require.Zero(t, r.protect(t.Context(), w))
		require.Equal(t, 2, server.lists, "one more try, and none after its success")
	}
}
