package unit

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	policyv1 "k8s.io/api/policy/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/allocation"
)

// requestWithoutShield asks for a match, and returns once the controller knows that the unit has its files. The write of
// the shield waits for letShield.
func (p *testPool) requestWithoutShield(abandoned <-chan struct{}) (result <-chan error, letShield func()) {
	p.startUnit()
	awaitStore(p, p.controller.Pods, p.pod.Name, p.pod.DeepCopy())
	gate, done := make(chan struct{}), make(chan error, 1)
	letShield = sync.OnceFunc(func() { close(gate) })
	p.Cleanup(letShield)
	p.podGate.Store(&gate)
	go func() {
		_, err := p.controller.Request(p.Context(), p.want("match"), time.Minute, abandoned)
		done <- err
	}()
	p.eventually(func(c *assert.CollectT) {
		assert.NotEmpty(c, p.controller.Units.Get(p.key(p.pod.Name)).Status.AcceptedOffer().Token)
	})
	return done, letShield
}

func TestCallerGetsNoMatchThatCanBeEvicted(t *testing.T) {
	p, abandoned := newPool(t, nil), make(chan struct{})
	result, letShield := p.requestWithoutShield(abandoned)
	close(abandoned)
	require.ErrorIs(t, <-result, allocation.ErrNoAnswer)

	letShield()
	p.allocate("match")
	assert.Equal(t, "true", p.latestPod(t).Labels[api.ShieldLabel])
}

func TestEvictionAheadOfTheShieldFailsTheCallAndFreesItsID(t *testing.T) {
	p := newPool(t, nil)
	result, _ := p.requestWithoutShield(nil)
	require.NoError(t, p.cluster.SubResource("eviction").Create(t.Context(), p.pod, &policyv1.Eviction{}))
	require.ErrorIs(t, <-result, allocation.ErrEndedEarly)

	var left api.AllocationList
	require.NoError(t, p.cluster.List(t.Context(), &left, client.InNamespace(p.pod.Namespace)))
	assert.Empty(t, left.Items)
}
