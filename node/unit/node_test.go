package unit

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/testenv"
	"zaroz.dev/zaroz/internal/testenv/checkpointtest"
	"zaroz.dev/zaroz/node/kube"
	"zaroz.dev/zaroz/node/metrics"
	"zaroz.dev/zaroz/node/ports"
	"zaroz.dev/zaroz/node/record"
	"zaroz.dev/zaroz/unitdir"
)

func TestMain(m *testing.M) {
	// The tests mostly wait, so all of them can run at once.
	_ = flag.Set("test.parallel", "32")
	os.Exit(testenv.Run(m))
}

// testNode is a node with one unit. It runs the real Manager, directory, checkpoint and Reporter against a real
// API server. The test plays the program, the kubelet and the controller.
type testNode struct {
	*testing.T
	cluster  client.Client
	pod      *corev1.Pod
	stateDir string

	datapath   fakeDatapath
	players    fakePlayers
	mounts     fakeMounts
	containers fakeContainers
	routes     fakeRoutes
	portRange  ports.Range
	driver     func() error
	// holdReports, if set, delays the agent's reads of the Unit old-0 until it is closed.
	holdReports chan struct{}
	// clockAhead moves the Reporter's clock. If stoppedAt is set, nothing else does.
	clockAhead atomic.Int64
	stoppedAt  time.Time
	// transport, if set, wraps that of the agent's client.
	transport func(http.RoundTripper) http.RoundTripper
	// onWrite, if set, stands between the agent and the API server for each write to the status of the Unit or of an Allocation.
	onWrite atomic.Pointer[func(send func() (*http.Response, error)) (*http.Response, error)]

	agent     *Manager
	stopAgent func()
}

// newNode returns once the unit has said ready, and the cluster knows that it is in the set.
func newNode(t *testing.T) *testNode {
	n := newEmptyNode(t)
	n.start()
	return n
}

func (n *testNode) start() {
	require.NoError(n, n.cluster.Create(n.Context(), n.pod))
	n.startAgent()
	n.startContainer("c1")
	n.signal("ready", "")
	n.awaitStatus(func(c *assert.CollectT, s api.Report) { assert.True(c, s.InSet) })
}

// newEmptyNode returns a node that has no agent yet, and whose pod has not been created.
func newEmptyNode(t *testing.T) *testNode {
	t.Parallel()
	namespace := testenv.Namespace(t)
	n := &testNode{T: t, cluster: testenv.Client(t), stateDir: t.TempDir(), mounts: fakeMounts{dir: t.TempDir()}, portRange: ports.DefaultRange}
	n.pod = &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "arena-0", Labels: map[string]string{api.WorkloadLabel: "arena"}},
		Spec: corev1.PodSpec{
			NodeName:       "node-of-" + namespace,
			ReadinessGates: []corev1.PodReadinessGate{{ConditionType: api.ReadyGate}},
			Volumes:        []corev1.Volume{{Name: "zaroz", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: api.UnitsPath}}}},
			Containers:     []corev1.Container{{Name: "server", Image: "arena", VolumeMounts: []corev1.VolumeMount{{Name: "zaroz", MountPath: "/zaroz"}}}},
		},
	}
	return n
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// startAgent returns once the agent serves the unit's directory.
func (n *testNode) startAgent() {
	n.launchAgent()
	n.eventually(func(c *assert.CollectT) { assert.Len(c, n.agent.Served(), 1) })
	if c := n.containers.newest.Load(); c != nil {
		n.showContainer(*c)
	}
}

func (n *testNode) launchAgent() {
	table, holdReports := ports.NewTable(n.portRange), n.holdReports
	table.Bound = func(ports.Claim) bool { return false } // The tests' nodes share this machine's sockets.
	config, counters, log := testenv.Config(n), metrics.New(), slog.New(slog.NewTextHandler(n.Output(), nil))
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if holdReports != nil && strings.Contains(r.URL.RawQuery, "old-0") {
				select {
				case <-holdReports:
				case <-r.Context().Done():
				}
			}
			if hook := n.onWrite.Load(); hook != nil && strings.Contains(r.URL.Path, "/zaroz.dev/") && strings.HasSuffix(r.URL.Path, "/status") {
				return (*hook)(func() (*http.Response, error) { return next.RoundTrip(r) })
			}
			return next.RoundTrip(r)
		})
	})
	config.Wrap(n.transport)
	ctx, cancel := context.WithCancel(context.Background())
	n.Cleanup(cancel)
	kubeClient, err := kube.NewClient(ctx, config, n.pod.Spec.NodeName, counters.Writes, log)
	require.NoError(n, err)
	kubeClient.Now = func() time.Time { return cmp.Or(n.stoppedAt, time.Now()).Add(time.Duration(n.clockAhead.Load())) }
	dirs, err := unitdir.NewWatcher(log)
	require.NoError(n, err)
	agent, err := Restore(Config{
		StateDir: n.stateDir, Kube: kubeClient, Dirs: dirs, Ports: table,
		Datapath: &n.datapath, Players: &n.players, Mounts: &n.mounts, Containers: &n.containers, Routes: &n.routes,
		CSI: n.driver, SignalDuration: counters.Signals, Log: log,
	})
	require.NoError(n, err)
	var running sync.WaitGroup
	running.Go(func() { agent.Run(ctx) })
	n.agent, n.stopAgent = agent, sync.OnceFunc(func() {
		cancel()
		running.Wait()
		assert.NoError(n, dirs.Close())
	})
	n.Cleanup(n.stopAgent)
}

// startContainer tells the agent of a new container, as the runtime would.
func (n *testNode) startContainer(id string) {
	c := record.Container{ID: id, Created: time.Now(), State: record.Running, Inspected: true, PID: 1}
	n.containers.newest.Store(&c)
	n.showContainer(c)
}

func (n *testNode) showContainer(c record.Container) {
	u := n.agent.Served()[0]
	require.NoError(n, u.OnContainer(c, false, time.Now()))
	u.OnRunning(c)
}

// setOutage tells the agent what its probe would.
func (n *testNode) setOutage(err error) {
	n.agent.config.Kube.Health.Set(err)
	n.agent.Refresh()
}

// breakCheckpoint makes every write of the checkpoint fail, also for root, until repair is called.
func (n *testNode) breakCheckpoint() (repair func()) {
	dir := filepath.Join(n.stateDir, "units")
	require.NoError(n, os.Rename(dir, dir+".away"))
	return func() { require.NoError(n, os.Rename(dir+".away", dir)) }
}

// checkpointed returns the record that the next agent would find.
func (n *testNode) checkpointed() record.Record {
	content, err := os.ReadFile(filepath.Join(n.stateDir, "units", string(n.pod.UID)+".json"))
	require.NoError(n, err)
	rec, _ := checkpointtest.RoundTrip[record.Record](n, content)
	return *rec
}

func (n *testNode) inSet() bool {
	inSet, _ := n.datapath.InSet(string(n.pod.UID))
	return inSet
}

func (n *testNode) path(name string) string {
	return filepath.Join(n.mounts.Home(n.pod.UID), unitdir.Public, name)
}

// read returns one of the program's files.
func (n *testNode) read(name string) string {
	content, err := os.ReadFile(n.path(name))
	assert.NoError(n, err)
	return strings.TrimSpace(string(content))
}

// post sends a signal over the socket, and returns the status of the answer.
func (n *testNode) post(signal, body string) int {
	dir, err := os.Open(n.path(""))
	require.NoError(n, err)
	defer dir.Close()
	socket := http.Client{Transport: &http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("unix", fmt.Sprintf("/proc/self/fd/%d/signal.sock", dir.Fd())) // The full path is too long for a socket.
	}}}
	response, err := socket.Post("http://zaroz/"+signal, "application/json", strings.NewReader(body))
	require.NoError(n, err)
	defer response.Body.Close()
	return response.StatusCode
}

func (n *testNode) signal(signal, body string) {
	n.Helper()
	require.Equal(n, http.StatusNoContent, n.post(signal, body))
}

// editSpec changes the Unit as the controller would.
func (n *testNode) editSpec(change func(*api.UnitSpec)) {
	unit := &api.Unit{}
	require.NoError(n, n.cluster.Get(n.Context(), client.ObjectKeyFromObject(n.pod), unit))
	patch := client.MergeFrom(unit.DeepCopy())
	change(&unit.Spec)
	require.NoError(n, n.cluster.Patch(n.Context(), unit, patch))
}

// offer creates an Allocation whose name, id and token are all the same.
func (n *testNode) offer(id string, changes ...func(*api.AllocationSpec)) {
	al := &api.Allocation{ObjectMeta: metav1.ObjectMeta{Namespace: n.pod.Namespace, Name: id}, Spec: api.AllocationSpec{
		Workload: "arena", UserData: api.UserData{Text: `"teams"`},
		Candidate: &api.Candidate{Unit: n.pod.Name, Node: n.pod.Spec.NodeName, PodUID: n.pod.UID, Token: id, Since: metav1.NowMicro()},
	}}
	for _, change := range changes {
		change(&al.Spec)
	}
	require.NoError(n, n.cluster.Create(n.Context(), al))
}

func (n *testNode) allocation(t require.TestingT, id string) *api.Allocation {
	al := &api.Allocation{}
	require.NoError(t, n.cluster.Get(n.Context(), client.ObjectKey{Namespace: n.pod.Namespace, Name: id}, al))
	return al
}

func (n *testNode) editAllocation(id string, change func(*api.AllocationSpec)) {
	al := n.allocation(n, id)
	patch := client.MergeFrom(al.DeepCopy())
	change(&al.Spec)
	require.NoError(n, n.cluster.Patch(n.Context(), al, patch))
}

// end ends a match as the controller would.
func (n *testNode) end(id string) {
	al := n.allocation(n, id)
	patch := client.MergeFrom(al.DeepCopy())
	al.Status.Phase, al.Status.End = api.MatchEnded, &api.End{Reason: api.EndReleased}
	require.NoError(n, n.cluster.Status().Patch(n.Context(), al, patch))
	require.NoError(n, n.cluster.Delete(n.Context(), al))
}

func (n *testNode) awaitAllocation(id string, check func(*assert.CollectT, api.AllocationStatus)) {
	n.Helper()
	n.eventually(func(c *assert.CollectT) { check(c, n.allocation(c, id).Status) })
}

func (n *testNode) eventually(check func(*assert.CollectT)) {
	n.Helper()
	require.EventuallyWithT(n, check, time.Minute, 20*time.Millisecond)
}

func (n *testNode) awaitStatus(check func(*assert.CollectT, api.Report)) {
	n.Helper()
	n.eventually(func(c *assert.CollectT) {
		unit := &api.Unit{}
		require.NoError(c, n.cluster.Get(n.Context(), client.ObjectKeyFromObject(n.pod), unit))
		check(c, unit.Status.Report)
	})
}

func (n *testNode) awaitAnswer(id string, want api.AnswerState) {
	n.Helper()
	if want == api.Declined {
		n.awaitAllocation(id, func(c *assert.CollectT, s api.AllocationStatus) { assert.Equal(c, id, s.Declined) })
		return
	}
	n.awaitStatus(func(c *assert.CollectT, s api.Report) {
		require.NotNil(c, s.Allocation)
		assert.Equal(c, id, s.Allocation.ID)
		assert.Equal(c, want, s.Allocation.State)
	})
}

func (n *testNode) awaitFile(name, text string) {
	n.Helper()
	n.eventually(func(c *assert.CollectT) {
		content, err := os.ReadFile(n.path(name))
		require.NoError(c, err)
		assert.Contains(c, string(content), text)
	})
}

// failWrites fails each of those writes, before or after the API server has taken it. It returns a
// channel that gets a value for the first failure.
func (n *testNode) failWrites(afterLanding bool) <-chan struct{} {
	failed := make(chan struct{}, 1)
	n.onWrite.Store(new(func(send func() (*http.Response, error)) (*http.Response, error) {
		if afterLanding {
			if response, err := send(); err == nil {
				_ = response.Body.Close()
			}
		}
		select {
		case failed <- struct{}{}:
		default:
		}
		return nil, io.ErrUnexpectedEOF
	}))
	return failed
}
