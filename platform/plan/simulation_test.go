package plan

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/node/record"
	"zaroz.dev/zaroz/platform/view"
	"zaroz.dev/zaroz/unitdir"
)

// A build is an image, whose name begins with what its program does. Any other name is that of a good build.
const (
	neverStarts = "never-starts"
	neverReady  = "never-ready"
	diesSoon    = "dies-soon"  // 8 s after it has said ready
	exitsSoon   = "exits-soon" // the same, with exit code 0
	quitsSoon   = "quits-soon" // it says shutdown instead
	hangsSoon   = "hangs-soon" // it stops being ready instead, and runs on
	diesLater   = "dies-later" // after 30 s, which is longer than minReadyTime
	tooLarge    = "too-large"  // it fits no node, which nothing shows beforehand
)

var badBuilds = []string{neverStarts, neverReady, diesSoon, exitsSoon, quitsSoon, tooLarge}

// simulation runs one pool second by second, with a scheduler, a kubelet and the agent's own rules. The planner is asked
// only after a change, or when it has said to look again. Unlike in a world, nobody has a stale view.
type simulation struct {
	*testing.T
	now     time.Time
	w       *api.Workload
	servers []*server
	// slots is how many pods the node, or with byQuota a quota, has room for. Zero means any number.
	slots   int
	byQuota bool
	// exclusive and waiting are as in Facts.
	exclusive bool
	waiting   int

	serial, startedOld int
	changed            bool
	poolDue            time.Time
	lastMove           time.Time
	// replaced counts the healthy units of a good build that were drained for another template.
	replaced int
}

type server struct {
	Unit
	agent   record.Record
	build   string
	started time.Time
	players int32
	due     time.Time
}

func simulate(t *testing.T, replicas int32, changes ...func(*api.WorkloadSpec)) *simulation {
	s := &simulation{T: t, now: epoch, w: workload(replicas, changes...)}
	s.w.Spec.DrainTimeout, s.w.Spec.StartTimeout = "3m", "40s"
	s.deploy("good-1")
	s.run(2 * time.Minute)
	return s
}

func (s *simulation) edit(change func(*api.WorkloadSpec)) {
	change(&s.w.Spec)
	s.w.Generation++
	s.touch()
}

func (s *simulation) deploy(build string) {
	s.edit(func(spec *api.WorkloadSpec) {
		spec.Template.Spec.Containers = []corev1.Container{{Name: "server", Image: build}}
	})
}

func (s *simulation) build() string { return s.w.Spec.Template.Spec.Containers[0].Image }

func (s *simulation) touch() { s.changed, s.lastMove = true, s.now }

func (s *simulation) run(d time.Duration) {
	for end := s.now.Add(d); s.now.Before(end); {
		s.tick()
	}
}

func (s *simulation) tick() {
	s.now = s.now.Add(time.Second)
	for _, u := range s.servers {
		s.runPod(u)
	}
	for round := 0; s.changed || s.anyDue(); round++ {
		require.Less(s, round, 50, "the loops keep writing")
		s.changed = false
		s.reconcilePool()
		for _, u := range slices.Clone(s.servers) {
			s.reconcileUnit(u)
			s.runAgent(u)
		}
	}
}

func (s *simulation) anyDue() bool {
	due := func(t time.Time) bool { return !t.IsZero() && !t.After(s.now) }
	return due(s.poolDue) || slices.ContainsFunc(s.servers, func(u *server) bool { return due(u.due) })
}

func (s *simulation) after(d time.Duration) time.Time {
	if d == 0 {
		return time.Time{}
	}
	return s.now.Add(d)
}

func (s *simulation) count(is func(*server) bool) (n int) {
	for _, u := range s.servers {
		n += lastIf(is(u))
	}
	return n
}

func (u *server) member() bool { return !u.Leaving() && !u.Ended() }
func (u *server) good() bool   { return strings.HasPrefix(u.build, "good") }

// serving counts the ready members of a build.
func (s *simulation) serving(build string) int {
	return s.count(func(u *server) bool { return u.member() && u.Ready() && strings.HasPrefix(u.build, build) })
}

func (s *simulation) reconcilePool() {
	f := facts(nil, s.now)
	f.Exclusive, f.Waiting, f.Load = s.exclusive, s.waiting, func(string) int { return 0 }
	byUnit := map[*api.Unit]*server{}
	for _, u := range s.servers {
		f.Units, byUnit[u.Unit.Unit] = append(f.Units, u.Unit), u
	}
	pool := ForPool(s.w, f)
	if !reflect.DeepEqual(s.w.Status, pool.Status) {
		s.touch()
	}
	s.w.Status, s.poolDue = pool.Status, s.after(pool.After)
	if most := maxReplicas(s.w); pool.Start > 0 && s.w.Spec.MaxReplicas != nil {
		require.LessOrEqual(s, s.count((*server).member)+pool.Start, most+s.w.Spec.Rollout.Surge(most), "the pool passes maxReplicas and its surge")
	}
	if s.exclusive && pool.Start > 0 {
		writers := s.count(func(u *server) bool { return u.member() || u.agent.Running() })
		require.LessOrEqual(s, writers+pool.Start, int(pool.Status.DesiredReplicas), "a unit starts beside the one that it replaces")
	}
	s.startedOld += pool.StartOld
	for i := range pool.Start {
		s.serial++
		u := &api.Unit{Spec: api.UnitSpec{Origin: api.OriginPool, Revision: pool.Status.Revision}}
		if u.Name, u.CreationTimestamp = fmt.Sprint("unit-", s.serial), metav1.NewTime(s.now); i < pool.StartOld {
			u.Spec.Revision = pool.OldRevision
		}
		s.servers = append(s.servers, &server{Unit: Unit{Unit: u}})
		s.touch()
	}
	for _, d := range pool.Drains {
		u := byUnit[d.Unit]
		if d.Reason == api.DrainReplace && u.good() && u.Ready() && u.Node.State != view.Cordoned {
			s.replaced++
			rollout := pool.Status.Rollout
			givenUp := rollout != nil && rollout.Room != nil && slices.Contains(rollout.Room.Units, u.Name)
			bad := slices.ContainsFunc(badBuilds, func(b string) bool { return strings.HasPrefix(s.build(), b) })
			require.True(s, !bad || givenUp, "%s replaces the healthy %s", s.build(), u.Name)
			require.False(s, u.Allocated() && s.w.Spec.Rollout.Allocated == api.KeepAllocated, "%s is allocated", u.Name)
		}
		u.Spec.Drain = d.Drain
		s.touch()
	}
	for _, u := range pool.Remove {
		u.DeletionTimestamp = new(metav1.NewTime(s.now))
		s.touch()
	}
	if most := maxReplicas(s.w); s.w.Spec.MaxReplicas != nil {
		staying := s.count(func(u *server) bool { return u.member() && u.Drain() == nil })
		require.LessOrEqual(s, staying, most+s.w.Spec.Rollout.Surge(most), "the pool stays above maxReplicas and its surge: %v", s)
	}
}

func (s *simulation) reconcileUnit(u *server) {
	step := ForUnit(u.Unit, s.w, s.now)
	u.due = s.after(step.After)
	switch step.Action {
	case Edit:
		u.Spec = step.Spec
		s.touch()
		return
	case StartPod:
		s.createPod(u)
		return
	case DeletePod:
		s.terminate(u)
		u.Pod.DeletionTimestamp = new(metav1.NewTime(s.now))
		s.touch()
	case StopPod:
		s.terminate(u)
	case Destroy:
		u.DeletionTimestamp = new(metav1.NewTime(s.now))
		s.touch()
	case Finalize:
		s.servers = slices.DeleteFunc(s.servers, func(other *server) bool { return other == u })
		s.touch()
	}
	phase, message := Phase(u.Unit)
	if since := ReadySince(u.Unit, s.now); !step.KeepStatus && (phase != u.Status.Phase || since != u.Status.ReadySince) {
		u.Status.Phase, u.Status.Message, u.Status.ReadySince = phase, message, since
		s.touch()
	}
}

func (s *simulation) hasRoom(holdsSlot func(*server) bool) bool {
	return s.slots == 0 || s.count(func(u *server) bool { return u.Pod != nil && !api.Finished(u.Pod) && holdsSlot(u) }) < s.slots
}

func (s *simulation) createPod(u *server) {
	if s.byQuota && !s.hasRoom(func(*server) bool { return true }) {
		if u.due = s.after(time.Second); u.Status.Message == "" {
			u.Status.Phase, u.Status.Message = api.PhaseStarting, "exceeded quota"
			s.touch()
		}
		return
	}
	w := AtRevision(s.w, u.Spec.Revision)
	u.build, u.Spec.Revision, u.Status.Message = w.Spec.Template.Spec.Containers[0].Image, Revision(w), ""
	u.Pod = &corev1.Pod{Status: corev1.PodStatus{Phase: corev1.PodPending}, ObjectMeta: metav1.ObjectMeta{
		UID: types.UID(u.Name), CreationTimestamp: metav1.NewTime(s.now),
		Labels: map[string]string{api.RevisionLabel: u.Spec.Revision}, Annotations: map[string]string{api.ContainerAnnotation: "server"},
	}}
	u.agent = record.Record{Pod: record.Pod{UID: u.Pod.UID, Gated: true}}
	s.touch()
}

// terminate is SIGTERM, of which the program dies.
func (s *simulation) terminate(u *server) {
	if !u.agent.Running() {
		return
	}
	timeout, _ := DrainTimeout(s.w)
	timedOut := u.Drain() != nil && s.now.Sub(u.Drain().Since.Time) >= timeout
	require.True(s, u.players == 0 || u.agent.Signals.Activity == unitdir.Idle || timedOut, "SIGTERM cuts the players of %s", u.Name)
	s.exit(u, 143)
}

func (s *simulation) exit(u *server, code int32) {
	u.agent.Container.State, u.players, u.Pod.Status.Phase = record.Exited, 0, corev1.PodFailed
	s.setState(u, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, StartedAt: metav1.NewTime(u.started)}})
}

func (s *simulation) setState(u *server, state corev1.ContainerState) {
	u.Pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "server", State: state}}
	s.touch()
}

// runPod is one second of the scheduler, the kubelet and the program.
func (s *simulation) runPod(u *server) {
	is := func(build string) bool { return strings.HasPrefix(u.build, build) }
	switch age := s.now.Sub(u.started); {
	case u.Pod == nil:
	case u.Pod.DeletionTimestamp != nil:
		u.Pod = nil
		s.touch()
	case !placed(u.Unit) && !is(tooLarge) && s.hasRoom(func(other *server) bool { return placed(other.Unit) }):
		u.Pod.Spec.NodeName, u.Pod.Status.Conditions = "n1", nil
		s.touch()
	case !placed(u.Unit):
		if u.Pod.Status.Conditions == nil {
			unschedulable(&u.Unit)
			s.touch()
		}
	case u.Pod.Status.ContainerStatuses == nil && is(neverStarts):
		s.setState(u, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}})
	case u.Pod.Status.ContainerStatuses == nil:
		u.started, u.Pod.Status.Phase, u.agent.Container = s.now, corev1.PodRunning, record.Container{ID: "c", State: record.Running}
		s.setState(u, corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(s.now)}})
	case !u.agent.Running():
	case age == time.Second:
		u.agent.Signals.Ready = !is(neverReady)
		s.runAgent(u)
	case is(diesSoon) && age == 9*time.Second, is(diesLater) && age == 30*time.Second:
		s.exit(u, 1)
	case is(exitsSoon) && age == 9*time.Second:
		s.exit(u, 0)
	case is(quitsSoon) && age == 9*time.Second:
		u.agent.Signals.Shutdown, u.players = true, 0
		s.runAgent(u)
	case is(hangsSoon) && age == 9*time.Second:
		u.agent.Signals.Ready = false
		s.runAgent(u)
	}
}

func (s *simulation) runAgent(u *server) {
	if !placed(u.Unit) {
		return
	}
	require.NoError(s, u.agent.ApplySpec(u.Unit.Unit))
	u.agent.ApplyRules()
	if report := u.agent.Report("n1", "", new(u.players)); !reflect.DeepEqual(report, u.Status.Report) {
		u.Status.Report = *report.DeepCopy()
		s.touch()
	}
}

func (s *simulation) allocate(u *server) {
	u.agent.Spec.Offer = &record.Offer{Token: u.Name, Name: u.Name, PodUID: u.Pod.UID}
	u.agent.Generation++
	u.agent.Answer = &api.Answer{Token: u.Name, State: api.Accepted}
	u.agent.PendingAccept, u.agent.Signals.Activity = record.PendingAccept{Container: "c"}, ""
	s.runAgent(u)
}

func (s *simulation) release(u *server) {
	u.agent.Spec.Offer, u.agent.Answer, u.players = nil, nil, 0
	u.agent.Signals.Activity, u.agent.Signals.ActivitySince, u.agent.Signals.Full = unitdir.Idle, s.now, false
	s.runAgent(u)
}

// first returns the oldest server that fits, or nil.
func (s *simulation) first(is func(*server) bool) *server {
	if i := slices.IndexFunc(s.servers, is); i >= 0 {
		return s.servers[i]
	}
	return nil
}

func (s *simulation) String() string {
	text := fmt.Sprintf("at %v with %s, %d slots\n%+v\n%+v\n%+v", s.now.Sub(epoch), s.build(), s.slots, s.w.Spec.Rollout, s.w.Status.Rollout, s.w.Status.Conditions)
	for _, u := range s.servers {
		text += fmt.Sprintf("\n%s %s %s %s placed=%v allocated=%v cordoned=%v",
			u.Name, u.build, u.Status.Phase, u.Status.Message, placed(u.Unit), u.Allocated(), u.Node.State == view.Cordoned)
	}
	return text
}
