package workload

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
)

// failingLists answers every list with err.
type failingLists struct {
	client.Client
	err error
}

func (c *failingLists) List(context.Context, client.ObjectList, ...client.ListOption) error {
	return c.err
}

func TestClaimsAreProtectedAgainAfterAnError(t *testing.T) {
	w := &api.Workload{ObjectMeta: metav1.ObjectMeta{Name: "arena", UID: "1"}}
	require.NoError(t, yaml.Unmarshal([]byte("volumeClaimTemplates: [{metadata: {name: saves}}]"), &w.Spec))
	away := errors.New("the API server is away")
	server := &failingLists{err: away}
	r := &pools{Cluster: &cluster.Cluster{Client: server}, protected: cache.NewExpiring()}

	require.ErrorIs(t, r.protect(t.Context(), w), away)
	require.ErrorIs(t, r.protect(t.Context(), w), away, "a failure does not count as done")
	server.err = nil
	require.NoError(t, r.protect(t.Context(), w))
	server.err = away
	require.NoError(t, r.protect(t.Context(), w), "after a success the claims are not listed again")
}
