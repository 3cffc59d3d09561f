package plan

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
)

func TestForUnit(t *testing.T) {
	const stop, destroy, replace = api.DrainStop, api.DrainDestroy, api.DrainReplace
	lingering := func(u *Unit) {
		u.Pod.Status.Phase = corev1.PodSucceeded
		u.Pod.Status.ContainerStatuses = []corev1.ContainerStatus{{State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}}
	}
	moved := func(u *Unit) { u.Spec.LastRun.Moved = true }
	otherPod := func(u *Unit) { u.Pod.UID = "next" }
	for name, c := range map[string]struct {
		traits []trait
		want   string
	}{
		"new":                                {[]trait{withoutPodYet}, "start pod"},
		"created stopped":                    {[]trait{withoutPodYet, request, stopped}, "rest"},
		"running":                            {nil, "rest"},
		"deleted":                            {[]trait{allocated, deleted}, "drain destroy"},
		"deleted and gone":                   {[]trait{deleted, ended(api.PhaseStopped), podless}, "finalize"},
		"the first reason wins":              {[]trait{deleted, drainRequested(replace, time.Minute)}, "rest 59m0s"},
		"an order beats a proposal":          {[]trait{drainRequestedIf(replace), deleted}, "drain destroy"},
		"quiet before the notice":            {[]trait{drainRequested(stop, 0), quiet}, "rest 1h0m0s"},
		"quiet after the notice":             {[]trait{drainRequested(stop, 0), noticeGiven(stop), quiet}, "delete pod"},
		"quiet, says another pod":            {[]trait{noticeGiven(stop), quiet, otherPod, drainRequested(stop, 0)}, "rest 1h0m0s"},
		"drainTimeout":                       {[]trait{busy, drainRequested(stop, time.Hour), noticeGiven(stop)}, "delete pod"},
		"a proposal never times out":         {[]trait{drainRequestedIf(replace)}, "rest"},
		"nothing to give notice to":          {[]trait{pending, drainRequestedIf(replace)}, "delete pod"},
		"and it is not made again":           {[]trait{pending, drainRequestedIf(replace), podless}, "ran Stopped"},
		"unless its node is silent":          {[]trait{pending, silent, drainRequestedIf(replace)}, "rest"},
		"busy at the last moment":            {[]trait{idle, drainRequestedIf(stop), busy}, "edit"},
		"allocated at the last":              {[]trait{drainRequestedIf(stop), allocated}, "edit"},
		"obeyed":                             {[]trait{request, idle, drainRequestedIf(stop), noticeGiven(stop)}, "drain stop, stopped"},
		"obeyed while taken back":            {[]trait{noticeGiven(replace)}, "drain replace"},
		"obeyed and gone at once":            {[]trait{request, idle, drainRequestedIf(destroy), noticeGiven(destroy), exited(0)}, "destroy"},
		"its pod is deleted":                 {[]trait{request, idle, drainRequestedIf(destroy), noticeGiven(destroy), sigterm}, "rest"},
		"exit 0":                             {[]trait{request, exited(0)}, "stopped, ran Stopped"},
		"exit 1":                             {[]trait{exited(1)}, "ran Failed"},
		"exit 1 at once":                     {[]trait{young, exited(1)}, "ran Failed early"},
		"shutdown and exit 1":                {[]trait{shutdown, exited(1)}, "ran Stopped"},
		"our SIGTERM":                        {[]trait{drainRequested(replace, 0), sigterm, exited(143)}, "ran Stopped"},
		"replaced, it starts again":          {[]trait{request, drainRequested(replace, 0), exited(0)}, "ran Stopped"},
		"evicted, it starts again":           {[]trait{request, noticeGiven(replace), podless}, "ran Stopped"},
		"started while it stopped":           {[]trait{request, drainRequested(stop, 0), noticeGiven(stop), exited(0)}, "ran Stopped"},
		"its pod was deleted":                {[]trait{request, podless}, "stopped, ran Failed"},
		"a failed pod stays":                 {[]trait{request, stopped, ended(api.PhaseFailed)}, "rest"},
		"until the next start":               {[]trait{request, ended(api.PhaseFailed)}, "delete pod"},
		"and then starts":                    {[]trait{request, ended(api.PhaseFailed), podless}, "start pod"},
		"after kubectl drain has seen it go": {[]trait{request, ended(api.PhaseStopped), moved, podless}, "rest 8s"},
		"a pool unit runs once":              {[]trait{ended(api.PhaseStopped), podless}, "rest"},
		"shut down but still running":        {[]trait{request, ended(api.PhaseStopped), lingering}, "rest 2m0s"},
		"request unit on cordon":             {[]trait{request, cordoned}, "drain replace"},
		"request unit in silence":            {[]trait{request, silent}, "rest"},
		"foreign and stopped":                {[]trait{foreign, stopped}, "drain stop, stopped"},
		"foreign, the next pod":              {[]trait{foreign, stopped, drainRequested(stop, 0), otherPod}, "edit"},
		"foreign Unit deleted":               {[]trait{foreign, deleted}, "rest"},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.want, describeStep(ForUnit(unit("u", c.traits...), workload(1), epoch)))
		})
	}
}

func TestIdleAction(t *testing.T) {
	action := func(a api.IdleAction, volumes int) *api.Workload {
		return workload(1, func(s *api.WorkloadSpec) {
			s.IdleAction, s.VolumeClaimTemplates = a, make([]corev1.PersistentVolumeClaim, volumes)
		})
	}
	destroy := action(api.IdleDestroy, 0)
	for name, c := range map[string]struct {
		w      *api.Workload
		traits []trait
		want   string
	}{
		"none":           {action(api.IdleNone, 0), []trait{request, idle}, "rest"},
		"stop":           {action(api.IdleStop, 0), []trait{request, idle}, "drain stop?"},
		"destroy":        {destroy, []trait{request, idle}, "drain destroy?"},
		"with volumes":   {action(api.IdleDestroy, 1), []trait{request, idle}, "drain stop?"},
		"not for long":   {destroy, []trait{request, idleFor(time.Minute)}, "rest 4m0s"},
		"never said":     {destroy, []trait{request}, "rest"},
		"free in a pool": {destroy, []trait{idle}, "rest"},
		"full in a pool": {destroy, []trait{idle, full}, "drain destroy?"},
		"just offered":   {destroy, []trait{request, idle, offered}, "rest"},
		"after a match":  {destroy, []trait{allocated, idle}, "drain destroy?"},
		"foreign":        {destroy, []trait{foreign, idle, full}, "rest"},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, c.want, describeStep(ForUnit(unit("u", c.traits...), c.w, epoch))) })
	}
}

func describeStep(s Step) string {
	var parts []string
	if s.Spec.Drain != nil {
		parts = append(parts, "drain "+describeDrain(s.Spec.Drain))
	}
	if s.Spec.Stopped {
		parts = append(parts, "stopped")
	}
	if run := s.Spec.LastRun; run != nil {
		parts = append(parts, "ran "+string(run.Phase)+map[bool]string{true: " early"}[run.Early])
	}
	if s.After > 0 && s.Action == None {
		return "rest " + s.After.String()
	}
	return cmp.Or(strings.Join(parts, ", "), []string{"rest", "edit", "start pod", "delete pod", "stop pod", "destroy", "finalize"}[s.Action])
}

func TestPhase(t *testing.T) {
	for want, cases := range map[api.Phase][][]trait{
		api.PhaseStarting: {{withoutPodYet}, {starting}, {request, ended(api.PhaseFailed)}, {func(u *Unit) { u.Pod.UID = "next" }}},
		api.PhaseRunning:  {{}, {full}, {drainRequestedIf(api.DrainStop)}, {func(u *Unit) { u.Status.Ready = false }}, {foreign, podless}},
		api.PhaseDraining: {{stopped}, {deleted}, {sigterm}, {noticeGiven(api.DrainReplace)}, {foreign, noticeGiven(api.DrainDestroy), podless}},
		api.PhaseStopped:  {{withoutPodYet, request, stopped}, {ended(api.PhaseFailed), shutdown}, {foreign, shutdown}},
		api.PhaseFailed:   {{ended(api.PhaseFailed)}, {request, stopped, ended(api.PhaseFailed), podless}},
	} {
		for i, traits := range cases {
			phase, _ := Phase(unit("u", traits...))
			assert.Equal(t, want, phase, "case %d", i)
		}
	}
}
