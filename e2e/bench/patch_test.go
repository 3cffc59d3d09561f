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

// dummy is a Unit with no pod and no agent. A patch of its status is the API server's floor.
type dummy struct {
	t    *testing.T
	unit *api.Unit
}

func newDummy(t *testing.T, ns *e2e.Namespace) dummy {
	unit := &api.Unit{ObjectMeta: metav1.ObjectMeta{GenerateName: "dummy-"}, Spec: api.UnitSpec{Origin: api.OriginPod}}
	ns.Create(unit)
	return dummy{t, unit}
}

// patch returns the time until the answer. It is made by the cluster's admin, whom no policy holds up.
func (d dummy) patch() float64 {
	patch := fmt.Appendf(nil, `{"status": {"accepting": %t}}`, !d.unit.Status.Accepting)
	start := time.Now()
	assert.NoError(d.t, e2e.Kube.Status().Patch(d.t.Context(), d.unit, client.RawPatch(types.MergePatchType, patch)))
	return time.Since(start).Seconds()
}

// rested has a contender begin after what the last one caused has died down. That also keeps a unit's
// signals below the rate from which its agent gathers them into one write.
func rested(contender func() float64) func() float64 {
	return func() float64 {
		pause(55*time.Millisecond, 10*time.Millisecond)
		return contender()
	}
}
