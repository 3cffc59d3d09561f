package plan

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
)

func TestQuickEnd(t *testing.T) {
	drained := []trait{quiet, drainRequestedIf(api.DrainScaleDown), noticeGiven(api.DrainScaleDown), func(u *Unit) {
		u.Spec.Drain.Since = metav1.NewMicroTime(epoch.Add(-time.Second))
	}}
	late := func(u *Unit) { u.Spec.Drain.Since = metav1.NewMicroTime(epoch.Add(-quickEndTime)) }
	for name, c := range map[string]struct {
		traits []trait
		want   string
		quick  bool
	}{
		"first the pod":        {nil, "delete pod", true},
		"then the Unit":        {[]trait{sigterm}, "destroy", true},
		"its exit is no news":  {[]trait{sigterm, deleted, exited(0)}, "rest 4s", true},
		"last the finalizer":   {[]trait{sigterm, deleted, podless}, "finalize", true},
		"it is slow to exit":   {[]trait{sigterm, deleted, late}, "rest", false},
		"and then exits":       {[]trait{sigterm, deleted, late, exited(0)}, "ran Stopped", false},
		"it has a player":      {[]trait{func(u *Unit) { u.Status.Quiet = false }}, "drain scale_down", false},
		"no notice yet":        {[]trait{noticeGiven("")}, "rest", false},
		"a crash at a notice":  {[]trait{exited(1)}, "drain scale_down", false},
		"it has failed":        {[]trait{func(u *Unit) { u.Spec.Drain.Failure = "no sidecar" }}, "drain scale_down", false},
		"its match has to end": {[]trait{allocated}, "drain scale_down", false},
		"a request unit":       {[]trait{request}, "drain scale_down", false},
	} {
		step := ForUnit(unit("u", slices.Concat(drained, c.traits)...), workload(0), epoch)
		assert.Equal(t, c.want, describeStep(step), name)
		assert.Equal(t, c.quick, step.KeepStatus, name)
	}
}
