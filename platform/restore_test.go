package platform

import (
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/node/record"
)

// newLostMatch returns a fixture whose unit a has a match, and whose Allocation was deleted with an earlier CRD.
// The controller knows that case by a match that is older than the CRD.
func newLostMatch(t *testing.T) *fixture {
	f := newFixture(t)
	f.addUnits("n1", "a")
	agent := f.startAgent(0)
	al := f.allocate("match")
	agent.change("a", func(r *record.Record) { r.Answer.Since = metav1.NewMicroTime(time.Unix(1e9, 0)) })
	f.await("the node has reported that", func() bool { return f.unit("a").Status.Allocation.Since.Unix() == 1e9 })
	require.NoError(t, f.admin.Delete(f.ctx, al))
	f.sync()
	return f
}

// restore lets a replica restore that Allocation, and returns it.
func (r *replica) restore() *api.Allocation {
	r.converge()
	require.Len(r.f.t, r.f.allocations(), 1)
	r.f.await("the node has confirmed it", func() bool { return r.f.allocations()[0].Status.Phase == api.Allocated })
	return &r.f.allocations()[0]
}

func TestAllocationThatWasLostWithItsCRDIsRestored(t *testing.T) {
	f := newLostMatch(t)
	al := f.restore()
	assert.Equal(t, "a", al.Status.Unit)
	assert.EqualValues(t, 1, al.Status.Generation, "it is still the same match")
	assert.JSONEq(t, `{"map": "harbor"}`, string(al.Roster()))

	require.NoError(t, f.admin.Delete(f.ctx, al))
	f.awaitFree("a")
	assert.Empty(t, f.allocations(), "this time the deletion is a release")
}

func TestOnlyAMatchThatRunsOnTheUnitsNodeIsRestored(t *testing.T) {
	for name, change := range map[string]func(*fixture){
		"its pod is gone": func(f *fixture) {
			require.NoError(f.t, f.admin.Delete(f.ctx, &corev1.Pod{ObjectMeta: f.meta("a")}, client.GracePeriodSeconds(0)))
		},
		"its pod has failed": func(f *fixture) {
			require.NoError(f.t, f.admin.Status().Patch(f.ctx, &corev1.Pod{ObjectMeta: f.meta("a")}, mergePatch("status: {phase: Failed}")))
		},
		"another node reports it": func(f *fixture) { f.patch(f.unit("a"), "spec: {node: n2}") },
	} {
		t.Run(name, func(t *testing.T) {
			f := newLostMatch(t)
			change(f)
			f.sync()
			_, err := f.reconcile("release", "a")
			require.NoError(t, err)
			assert.Empty(t, f.allocations())
			assert.NotEmpty(t, f.unit("a").Spec.Released)
		})
	}
}

func TestRestoreGoesOnAfterAFailedWrite(t *testing.T) {
	for _, method := range []string{http.MethodPost, http.MethodPatch} {
		for failure, handle := range failures {
			t.Run(method+" "+failure, func(t *testing.T) {
				f := newLostMatch(t)
				f.intercept(method, "/allocations", handle)
				_, err := f.reconcile("release", "a")
				require.Error(t, err)
				assert.Equal(t, "a", f.restore().Status.Unit)
			})
		}
	}
}

func TestRequestFinishesARestoreThatAnotherReplicaBegan(t *testing.T) {
	f := newLostMatch(t)
	f.addUnits("n1", "b")
	f.sync()
	other := f.newReplica()
	other.intercept(http.MethodPatch, "/allocations", func(sender) (*http.Response, error) { return nil, io.ErrUnexpectedEOF })
	// The other replica creates the Allocation first, and fails to tie it to the unit.
	f.before(http.MethodPost, "/allocations", func() {
		_, err := other.reconcile("release", "a")
		assert.Error(t, err)
	})
	assert.Equal(t, "a", f.allocate("match").Status.Unit)
}

func TestLateRestoreKeepsAReleasedMatchReleased(t *testing.T) {
	for _, how := range []string{"kubectl", "HTTPS"} {
		t.Run(how, func(t *testing.T) {
			f := newLostMatch(t)
			other := f.newReplica()
			f.before(http.MethodPost, "/allocations", func() {
				if al := other.restore(); how == "kubectl" {
					require.NoError(t, f.admin.Delete(f.ctx, al))
				} else {
					require.NoError(t, other.allocator.Release(f.ctx, al))
				}
			})
			f.awaitFree("a")
			assert.Empty(t, f.allocations())
		})
	}
}

func TestStaleReplicaDoesNotTieANewAllocationToAReleasedMatch(t *testing.T) {
	f := newLostMatch(t)
	other := f.newReplica()
	// The replica has read the Unit by now, and still sees its offer as lost.
	f.before(http.MethodGet, "/allocations/match", func() {
		require.NoError(t, f.admin.Delete(f.ctx, other.restore()))
		f.create("apiVersion: zaroz.dev/v1, kind: Allocation, metadata: {name: match}, spec: {workload: arena}")
	})
	_, err := f.reconcile("release", "a")
	require.NoError(t, err)
	assert.Nil(t, f.allocations()[0].Spec.Candidate)
}
