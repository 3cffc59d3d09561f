//go:build bench

package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/e2e"
)

const barePatch = "bare patch"

// dummyUnit is a Unit with no pod and no agent. A patch of its status is the least that a write to the API server can
// cost.
type dummyUnit struct {
	t    *testing.T
	unit *api.Unit
}

func newDummyUnit(t *testing.T, ns *e2e.Namespace) dummyUnit {
	unit := &api.Unit{ObjectMeta: metav1.ObjectMeta{GenerateName: "dummy-"}, Spec: api.UnitSpec{Origin: api.OriginPod}}
	ns.Create(unit)
	return dummyUnit{t, unit}
}

// patch returns the seconds until the answer. The cluster's admin makes it, so no admission policy slows it down.
func (d dummyUnit) patch() float64 {
	patch := fmt.Appendf(nil, `{"status": {"accepting": %t}}`, !d.unit.Status.Accepting)
	start := time.Now()
	assert.NoError(d.t, e2e.Kube.Status().Patch(d.t.Context(), d.unit, client.RawPatch(types.MergePatchType, patch)))
	return time.Since(start).Seconds()
}

// afterPause delays a measurement until the effects of the previous one are over. That also keeps a unit's signals
// below the rate at which its agent merges them into one write.
func afterPause(measure func() float64) func() float64 {
	return func() float64 {
		pause(55*time.Millisecond, 10*time.Millisecond)
		return measure()
	}
}
