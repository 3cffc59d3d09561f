package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
)

func TestUnitThatLacksPublicPorts(t *testing.T) {
	displaced := func(u *Unit) {
		u.Status.PortFault, u.Status.InSet, u.Status.Reason = "no room", false, api.ReasonNoPublicPort
	}
	waiting := func(u *Unit) {
		displaced(u)
		u.Pod.Status.Phase, u.Status.Phase, u.Status.Ready, u.Status.Reason = corev1.PodPending, api.PhaseStarting, false, api.ReasonNotRunning
	}
	for name, c := range map[string]struct {
		traits []trait
		want   string
	}{
		"a new pod waits a moment":     {[]trait{waiting, young}, "rest 4s"},
		"and then goes":                {[]trait{waiting}, "ran Stopped"},
		"a request unit too":           {[]trait{waiting, request}, "ran Stopped"},
		"a running unit is replaced":   {[]trait{displaced}, "drain replace?"},
		"but not during a match":       {[]trait{displaced, allocated}, "rest"},
		"nor a world that has players": {[]trait{displaced, request}, "rest"},
		"until they have left":         {[]trait{displaced, request, quiet}, "drain replace?"},
		"another's pod is left alone":  {[]trait{waiting, foreign}, "rest"},
	} {
		assert.Equal(t, c.want, describeStep(ForUnit(unit("u", c.traits...), workload(1), epoch)), name)
	}
}

func TestUnitWhoseAgentIgnoresPassthrough(t *testing.T) {
	ignored := func(u *Unit) { u.Pod.Annotations[api.PortPolicyAnnotation] = "passthrough" }
	u := unit("u", ignored)
	assert.False(t, u.Free())
	assert.Equal(t, "drain replace?", describeStep(ForUnit(u, workload(1), epoch)))
	assert.Empty(t, describePool(withOverlap(workload(1), []Unit{unit("a", old), u}, epoch)), "it replaces no unit that works")
	assert.Equal(t, "rest", describeStep(ForUnit(unit("u", ignored, busy), workload(1), epoch)))
	assert.True(t, unit("u", ignored, foreign).Free(), "its annotation may be newer than the pod")
	u.Status.Passthrough = true
	assert.True(t, u.Free())
}

func TestPoolSpeedsUpOnlyOnceAUnitHasItsPorts(t *testing.T) {
	refused := several(manyRefusals, ended(api.PhaseStopped), func(u *Unit) { u.Spec.LastRun.Refused = true })
	next := unit("next", created(refusalPause), starting, func(u *Unit) {
		u.Pod.Annotations[api.PublicPortsAnnotation] = "game"
		u.Pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "server"}}
	})
	starts := func(units ...Unit) int {
		return withOverlap(workload(50), append(units, refused...), epoch.Add(refusalPause)).Start
	}
	assert.Equal(t, 1, starts())
	assert.Zero(t, starts(next))
	next.Status.PublicEndpoints = []api.PublicEndpoint{{Name: "game"}}
	assert.Equal(t, 2, starts(next))
}
