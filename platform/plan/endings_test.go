package plan

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

func byKubelet(reason string) trait {
	return func(u *Unit) { u.Pod.Status.Phase, u.Pod.Status.Reason = corev1.PodFailed, reason }
}

func lived(from, until time.Duration) trait {
	return func(u *Unit) {
		exited(0)(u)
		exit := u.Pod.Status.ContainerStatuses[0].State.Terminated
		exit.StartedAt, exit.FinishedAt = metav1.NewTime(epoch.Add(from)), metav1.NewTime(epoch.Add(until))
	}
}

func askedAt(afterEpoch time.Duration) trait {
	return func(u *Unit) { RequestStart(u.Unit, epoch.Add(afterEpoch)) }
}

func players(n int32) trait { return func(u *Unit) { u.Status.Players = &n } }

func TestControllerShieldsWhereNoAgentDoes(t *testing.T) {
	agentless := func(u *Unit) { u.Node.NoAgent = true }
	for name, c := range map[string]struct {
		traits []trait
		must   bool
		wait   time.Duration
	}{
		"the agent counts":        {[]trait{players(1)}, false, 0},
		"an older agent":          {nil, true, 0},
		"whose unit is quiet":     {[]trait{quiet}, false, 0},
		"an agent restarts":       {[]trait{quiet, players(0), nodeIs(view.AgentDown, time.Second), agentless}, false, 9 * time.Second},
		"and stays away":          {[]trait{quiet, players(0), agentDown, agentless}, true, 0},
		"it only has a full /run": {[]trait{quiet, players(0), agentDown}, false, 0},
	} {
		must, wait := MustShield(unit("u", c.traits...), epoch)
		assert.Equal(t, c.must, must, name)
		assert.Equal(t, c.wait, wait, name)
	}
}

func TestRefusalMayComeBeforeThePhaseStarting(t *testing.T) {
	for phase, want := range map[api.Phase]bool{"": true, api.PhaseStarting: true, api.PhaseStopped: true, api.PhaseRunning: false, api.PhaseDraining: false} {
		u := unit("a", young, pending, byKubelet("OutOfcpu"))
		u.Status.Phase = phase
		assert.Equal(t, want, finishedRun(u, epoch).Refused, "phase %q", phase)
	}
}

func TestEndings(t *testing.T) {
	const stop, destroy, replace = api.DrainStop, api.DrainDestroy, api.DrainReplace
	stuck := func(u *Unit) { u.Stuck = true }
	held := func(u *Unit) { u.Finalizers = []string{api.Finalizer} }
	notRunning := func(u *Unit) { u.Status.Reason = api.ReasonNotRunning }
	notReady := func(u *Unit) { u.Status.Reason = api.ReasonPodNotReady }
	finished := func(u *Unit) { u.Pod.Status.Phase = corev1.PodSucceeded }
	rebooted := func(u *Unit) { u.Pod.Status.ContainerStatuses[0].State.Terminated.Reason = "Unknown" }
	evicted := func(u *Unit) {
		u.Pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue}}
	}
	alsoCordoned := func(u *Unit) { u.Node.Unschedulable = true }
	listedFirst := func(u *Unit) { u.Pod.Annotations[api.FirstContainerAnnotation] = "logs" }
	gameIsSecond := func(u *Unit) {
		u.Pod.Annotations[api.PublicPortsAnnotation] = "game"
		u.Pod.Spec.Containers = []corev1.Container{{Name: "logs", Ports: []corev1.ContainerPort{{Name: "game"}}}}
	}
	w := workload(1, func(s *api.WorkloadSpec) { s.IdleAction = api.IdleStop })
	for name, c := range map[string]struct {
		traits []trait
		want   string
	}{
		"shutdown is a graceful deletion": {[]trait{runningFor(time.Hour), shutdown, ended(api.PhaseStopped)}, "delete pod"},
		"refused by the kubelet":          {[]trait{young, pending, byKubelet("OutOfcpu")}, "ran Stopped"},
		"node pressure":                   {[]trait{request, exited(137), byKubelet("Evicted")}, "ran Stopped"},
		"node shutdown":                   {[]trait{request, exited(0), byKubelet("Terminated")}, "ran Stopped"},
		"a reboot":                        {[]trait{request, exited(255), rebooted}, "ran Stopped"},
		"its node was deleted":            {[]trait{request, silent, podless}, "ran Stopped"},
		"evicted from a silent node":      {[]trait{request, silent, sigterm, evicted}, "drain replace"},
		"its own deadline":                {[]trait{request, exited(137), byKubelet("DeadlineExceeded")}, "stopped, ran Failed"},
		"the kubelet has yet to say why":  {[]trait{request, lived(-time.Hour, -time.Second)}, "rest 4s"},

		"a short cordon":           {[]trait{request, nodeIs(view.Cordoned, 5*time.Second)}, "rest 11s"},
		"nowhere to go":            {[]trait{request, cordoned, stuck}, "rest"},
		"doomed":                   {[]trait{allocated, doomed}, "drain replace"},
		"doomed, another's pod":    {[]trait{foreign, doomed}, "drain replace"},
		"landed on a doomed node":  {[]trait{quiet, young, nodeIs(view.Doomed, time.Minute)}, "rest"},
		"and has players":          {[]trait{young, nodeIs(view.Doomed, time.Minute)}, "drain replace"},
		"waits for an agent":       {[]trait{pending, nodeIs(view.AgentDown, time.Second)}, "rest 9s"},
		"but not for long":         {[]trait{pending, agentDown}, "drain replace"},
		"nor at once":              {[]trait{pending, young, agentDown}, "rest 9s"},
		"then its pod goes":        {[]trait{request, pending, agentDown, drainRequested(replace, 0)}, "delete pod"},
		"and a world starts again": {[]trait{request, pending, agentDown, drainRequested(replace, 0), sigterm, exited(137)}, "ran Stopped"},
		"no agent, and a cordon":   {[]trait{allocated, agentDown, alsoCordoned}, "drain replace"},
		"of a moment":              {[]trait{allocated, nodeIs(view.AgentDown, 5*time.Second), alsoCordoned}, "rest 11s"},
		"plays on without":         {[]trait{agentDown}, "rest"},
		"idle and allocated":       {[]trait{allocated, idle, drainRequested(stop, 0), noticeGiven(stop)}, "delete pod"},
		"not idle for long enough": {[]trait{allocated, idleFor(time.Minute), drainRequested(replace, 0), noticeGiven(replace)}, "rest 4m0s"},

		"dead sidecar":            {[]trait{deadSidecar(1)}, "drain replace?"},
		"dead sidecar in a match": {[]trait{deadSidecar(1), allocated}, "rest"},
		"and a world's players":   {[]trait{deadSidecar(1), request}, "rest"},
		"a helper has finished":   {[]trait{deadSidecar(0)}, "rest"},
		"and keeps it unready":    {[]trait{deadSidecar(0), notReady}, "drain replace?"},
		"the game is first":       {[]trait{allocated, deadSidecar(0), listedFirst, players(0)}, "ran Stopped"},
		"or a log shipper was":    {[]trait{allocated, deadSidecar(1), listedFirst, players(1)}, "rest"},
		"and no match follows":    {[]trait{deadSidecar(0), listedFirst, players(1)}, "drain replace?"},
		"the game is second":      {[]trait{allocated, deadSidecar(1), gameIsSecond}, "ran Failed"},

		"asked for while idle":       {[]trait{request, idle, askedAt(-time.Minute)}, "rest 4m0s"},
		"asked for too late":         {[]trait{request, idle, drainRequestedIf(stop), askedAt(0), noticeGiven(stop)}, "drain stop"},
		"and so not destroyed":       {[]trait{request, idle, drainRequestedIf(destroy), askedAt(0), noticeGiven(destroy)}, "drain destroy"},
		"asked for after the exit":   {[]trait{request, notRunning, askedAt(0), exited(0)}, "ran Stopped"},
		"before its node had said":   {[]trait{request, askedAt(0), lived(-time.Hour, 0), finished}, "ran Stopped"},
		"asked for long before":      {[]trait{request, askedAt(-time.Minute), lived(-time.Hour, 0), finished}, "stopped, ran Stopped"},
		"the request that began it":  {[]trait{request, askedAt(time.Second / 2), lived(0, 0), finished}, "stopped, ran Stopped early"},
		"a match's Unit is deleted":  {[]trait{foreign, held, answered(api.Accepted), deleted}, "rest"},
		"and goes with its pod":      {[]trait{foreign, held, answered(api.Accepted), deleted, podless}, "finalize"},
		"or once it has been let go": {[]trait{foreign, held, deleted}, "finalize"},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, c.want, describeStep(ForUnit(unit("u", c.traits...), w, epoch))) })
	}
}

func TestDeadline(t *testing.T) {
	for name, c := range map[string]struct {
		timeout api.Timeout
		warning time.Duration
		want    time.Duration
	}{
		"default":              {"", 0, time.Hour},
		"never":                {api.Never, 0, 0},
		"spot":                 {api.Never, 2 * time.Minute, 80 * time.Second},
		"spot, but sooner yet": {"10s", 2 * time.Minute, 10 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			w, u := workload(1, func(s *api.WorkloadSpec) { s.DrainTimeout = c.timeout }), unit("u", allocated, doomed)
			u.Node.Warning = c.warning
			step := ForUnit(u, w, epoch)
			for ; step.Action == Edit; step = ForUnit(u, w, epoch) {
				u.Spec = step.Spec
			}
			require.Equal(t, c.want, step.After)
			if c.want == 0 {
				assert.Nil(t, Deadline(u, w))
				assert.Equal(t, None, ForUnit(u, w, epoch.AddDate(1, 0, 0)).Action)
				return
			}
			assert.WithinDuration(t, epoch.Add(c.want), Deadline(u, w).Time, 0)
			assert.Equal(t, DeletePod, ForUnit(u, w, epoch.Add(c.want)).Action)
		})
	}
}

func TestFits(t *testing.T) {
	var node corev1.Node
	require.NoError(t, yaml.Unmarshal([]byte("{metadata: {labels: {zone: a}}, spec: {taints: [{key: games, effect: NoSchedule}]}, status: {allocatable: {cpu: 2}}}"), &node))
	const tolerant = "tolerations: [{key: games, operator: Exists}]"
	for _, c := range []struct {
		pod, zone string
		want      bool
	}{
		{tolerant, "a", true},
		{tolerant, "b", false},
		{"", "a", false},
		{tolerant + ", nodeSelector: {zone: b}", "a", false},
		{tolerant + ", containers: [{resources: {requests: {cpu: 3}}}]", "a", false},
	} {
		var pod corev1.Pod
		var volume corev1.PersistentVolume
		require.NoError(t, yaml.Unmarshal([]byte("spec: {"+c.pod+"}"), &pod))
		require.NoError(t, yaml.Unmarshal([]byte("spec: {nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: ["+c.zone+"]}]}]}}}"), &volume))
		assert.Equal(t, c.want, Fits(&pod, []*corev1.PersistentVolume{&volume}, &node), "%v", c)
	}
}

func TestPoolBesideTrouble(t *testing.T) {
	refused := func(u *Unit) { u.Status.Phase, u.Status.Message = api.PhaseStarting, "exceeded quota" }
	byNode := func(u *Unit) { u.Spec.LastRun.Refused = true }
	refusals := func(ago time.Duration, others ...Unit) []Unit {
		return append(several(3, ended(api.PhaseStopped), byNode, func(u *Unit) { u.Spec.LastRun.At.Time = epoch.Add(-ago) }), others...)
	}
	for name, c := range map[string]struct {
		replicas int32
		units    []Unit
		want     string
	}{
		"many refusals":             {100, refusals(time.Second), ""},
		"then one unit tries":       {100, refusals(6 * time.Second), "start 1"},
		"and is waited for":         {100, refusals(6*time.Second, unit("z", created(0), pending)), ""},
		"and lets two more start":   {100, refusals(6*time.Second, unit("z", created(0), runningFor(0))), "start 2"},
		"a short cordon":            {1, []Unit{unit("a", nodeIs(view.Cordoned, 5*time.Second))}, ""},
		"no agent":                  {2, []Unit{unit("a", agentDown), unit("b", agentDown, allocated)}, "start 1"},
		"an agent restarts":         {1, []Unit{unit("a", nodeIs(view.AgentDown, time.Second))}, ""},
		"a slow start":              {1000, nil, "start 16"},
		"doubles":                   {1000, several(100), "start 100"},
		"and waits for pods":        {1000, several(16, withoutPodYet), ""},
		"a quota":                   {1000, []Unit{unit("a"), unit("b", withoutPodYet, refused)}, ""},
		"refused by the kubelet":    {1, []Unit{unit("a", ended(api.PhaseStopped), byNode)}, ""},
		"hangs before ready":        {1, []Unit{unit("a", starting, runningFor(31*time.Minute))}, "replace? a"},
		"is no longer ready":        {1, []Unit{unit("a", runningFor(31*time.Minute), func(u *Unit) { u.Status.Ready = false })}, ""},
		"has been pulling an image": {1, []Unit{unit("a", pending)}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.want, describePool(withOverlap(workload(c.replicas), c.units, epoch)))
		})
	}
}

func TestForPoolWithoutOverlap(t *testing.T) {
	for name, c := range map[string]struct {
		replicas int32
		units    []Unit
		want     string
	}{
		"first":                {1, nil, "start 1"},
		"the old one drains":   {1, []Unit{unit("a", old, allocated)}, "replace a"},
		"nothing starts":       {1, []Unit{unit("a", old, drainRequested(api.DrainReplace, 0))}, ""},
		"while it saves":       {1, []Unit{unit("a", runningFor(time.Hour), ended(api.PhaseStopped), deleted)}, ""},
		"or may still run":     {1, []Unit{unit("a", silent)}, ""},
		"until it has gone":    {1, []Unit{unit("a", ended(api.PhaseStopped), deleted, podless)}, "start 1"},
		"one at a time":        {2, []Unit{unit("a", old), unit("b", old, busy)}, "replace? a"},
		"once the last one is": {2, []Unit{unit("a", starting), unit("b", old)}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := facts(c.units, epoch)
			f.Exclusive = true
			assert.Equal(t, c.want, describePool(ForPool(workload(c.replicas), f)))
		})
	}
}

func TestStartTimeoutDoublesUntilAUnitGetsThrough(t *testing.T) {
	w, now := workload(2), epoch
	for _, want := range []time.Duration{30 * time.Minute, time.Hour, 2 * time.Hour} {
		units := several(2, starting, created(now.Sub(epoch)), runningFor(epoch.Sub(now)))
		require.Equal(t, want, withOverlap(w, units, now).After)
		now = now.Add(want)
		for range 2 { // the drains may fail to be written
			pool := withOverlap(w, units, now)
			require.Equal(t, "replace? 0, replace? 1", describePool(pool))
			require.Contains(t, pool.Drains[0].Failure, want.String())
			w.Status = pool.Status
		}
	}
	assert.EqualValues(t, 3, withOverlap(w, several(2), now).Status.SlowStarts.Rounds, "older units prove nothing")
	assert.Nil(t, withOverlap(w, several(2, created(now.Sub(epoch))), now).Status.SlowStarts)
}

func TestOnlyAnEditMakesARevision(t *testing.T) {
	const template = `{"spec": {"containers": [{"name": "server", "image": "a:1"%s}]}}`
	read := func(generation int64, more string, status api.WorkloadStatus) *api.Workload {
		w := &api.Workload{ObjectMeta: metav1.ObjectMeta{Generation: generation}, Status: status}
		require.NoError(t, json.Unmarshal(fmt.Appendf(nil, `{"readiness": "signal", "template": `+template+`}`, more), &w.Spec))
		return w
	}
	first := read(1, "", api.WorkloadStatus{})
	assert.Equal(t, "2fde71ee61", Revision(first), "no library has a say in it")
	assert.Equal(t, Revision(first), Revision(read(1, `, "resources": {}, "args": [], "env": null`, api.WorkloadStatus{})))

	// A later CRD fills in a default, and then somebody scales the pool.
	const defaulted = `, "newField": true`
	status := withOverlap(read(1, defaulted, withOverlap(first, nil, epoch).Status), nil, epoch).Status
	assert.Equal(t, Revision(first), Revision(read(2, defaulted, status)))
	assert.NotEqual(t, Revision(first), Revision(read(2, defaulted+`, "args": ["-v"]`, status)))

	// The first release stored this revision, and no hash.
	released := api.WorkloadStatus{ObservedGeneration: 1, Revision: "a584b72697"}
	for _, generation := range []int64{1, 2} {
		status := withOverlap(read(generation, "", released), nil, epoch).Status
		assert.Equal(t, released.Revision, Revision(read(3, "", status)))
	}
	assert.NotEqual(t, released.Revision, Revision(read(2, `, "args": ["-v"]`, released)))

	// Its pods keep running when a bad edit is taken back.
	reverted := read(3, "", withOverlap(read(2, `, "args": ["-v"]`, released), nil, epoch).Status)
	pod := unit("a", func(u *Unit) { u.Pod.Labels[api.RevisionLabel] = released.Revision })
	assert.Empty(t, groupUnits(reverted, facts([]Unit{pod}, epoch)).old)
}

func TestVolumesGoOnlyOnRequest(t *testing.T) {
	for how, want := range map[string]bool{"": false, "copied": false, "recorded": true, "retention": true, "retention, set free": false} {
		w, u := workload(0), unit("world", request, deleted).Unit
		w.UID, u.UID = "w", "u"
		u.Annotations = map[string]string{api.DeleteVolumesAnnotation: map[string]string{"copied": "other", "recorded": "u"}[how]}
		if strings.HasPrefix(how, "retention") {
			w.Spec.VolumeRetention = api.DeleteVolumes
		}
		if !strings.HasSuffix(how, "free") {
			u.OwnerReferences = []metav1.OwnerReference{{UID: w.UID, Controller: new(true)}}
		}
		assert.Equal(t, want, DeletesVolumes(u, w), how)
	}
}
