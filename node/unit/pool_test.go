package unit

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	testingclock "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/node/players"
	"zaroz.dev/zaroz/platform/allocation"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/endpoints"
	"zaroz.dev/zaroz/platform/workload"
)

// testPool is a testNode whose unit belongs to the Workload arena, with the real controller. The controller's loops run
// only when the test says so, and both clocks stand still.
type testPool struct {
	*testNode
	controller *allocation.Allocator
	clock      *testingclock.FakeClock
	loops      map[string]cluster.Loop
	// podGate, if set, delays the agent's writes to the pod until it is closed.
	podGate atomic.Pointer[chan struct{}]

	mu sync.Mutex
	// stored holds the writes that the API server has taken since expect, by their whole request. So a write that is
	// repeated because a watch is slow counts once.
	stored map[string]string
	// ownWatches counts the open watches on a single Unit.
	ownWatches int
}

func newPool(t *testing.T, annotations map[string]string) *testPool {
	p := &testPool{testNode: newEmptyNode(t), clock: testingclock.NewFakeClock(time.Now()), stored: map[string]string{}}
	p.transport, p.stoppedAt = p.record, p.clock.Now()
	p.register()
	meta := metav1.ObjectMeta{Namespace: p.pod.Namespace, Name: "arena", Labels: p.pod.Labels}
	require.NoError(t, p.cluster.Create(t.Context(), &corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 7777}}}}))
	require.NoError(t, p.cluster.Create(t.Context(), &api.Workload{ObjectMeta: meta, Spec: api.WorkloadSpec{
		Replicas: new(int32(0)), Rollout: api.Rollout{MinReadyTime: "0s"},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Annotations: annotations},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "server", Image: "arena"}}},
		},
	}}))
	p.controller = p.startReplica(p.clock)
	c := p.controller.Cluster
	p.loops = map[string]cluster.Loop{"unit": workload.Units(c), "pool": workload.Pools(c, workload.CountsInterval), "slices": endpoints.Slices(c), "release": p.controller.Releases()}
	p.converge()
	p.launchAgent()
	p.forget()
	return p
}

func (p *testPool) record(next http.RoundTripper) http.RoundTripper {
	namespace := p.pod.Namespace
	return roundTripper(func(r *http.Request) (*http.Response, error) {
		var body []byte
		if r.Body != nil {
			body, _ = io.ReadAll(r.Body) // It is in memory.
			r = r.Clone(r.Context())
			r.Body = io.NopCloser(bytes.NewReader(body))
		}
		if gate := p.podGate.Load(); gate != nil && strings.HasSuffix(r.URL.Path, "/pods/"+p.pod.Name+"/status") {
			<-*gate
		}
		response, err := next.RoundTrip(r)
		_, path, _ := strings.Cut(r.URL.Path, namespace+"/")
		resource, _, _ := strings.Cut(path, "/")
		p.mu.Lock()
		defer p.mu.Unlock()
		switch {
		case err != nil || response.StatusCode >= http.StatusMultipleChoices:
		case r.Method != http.MethodGet:
			who := map[bool]string{true: "controller", false: "agent"}[r.UserAgent() == api.ControllerName]
			if strings.HasSuffix(path, "/status") {
				resource += "/status"
			}
			p.stored[r.Method+path+string(body)] = who + " " + r.Method + " " + resource
		case resource == "units" && r.URL.Query().Has("watch"):
			p.ownWatches++
			response.Body = &watchBody{response.Body, sync.OnceFunc(func() {
				p.mu.Lock()
				defer p.mu.Unlock()
				p.ownWatches--
			})}
		}
		return response, err
	})
}

type watchBody struct {
	io.ReadCloser
	closed func()
}

func (b *watchBody) Close() error {
	b.closed()
	return b.ReadCloser.Close()
}

func (p *testPool) awaitOwnWatches(want int) {
	p.Helper()
	p.eventually(func(c *assert.CollectT) {
		p.mu.Lock()
		defer p.mu.Unlock()
		assert.Equal(c, want, p.ownWatches)
	})
}

func (p *testPool) writes() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Values(p.stored))
}

func (p *testPool) forget() {
	p.mu.Lock()
	defer p.mu.Unlock()
	clear(p.stored)
}

// expect waits until exactly these writes have been stored since the last call. One that comes late fails the next.
func (p *testPool) expect(writes ...string) {
	p.Helper()
	p.eventually(func(c *assert.CollectT) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if assert.ElementsMatch(c, writes, slices.Collect(maps.Values(p.stored)), "%q", p.stored) {
			clear(p.stored)
		}
	})
}

func (p *testPool) key(name string) cluster.Key {
	return cluster.Key{Namespace: p.pod.Namespace, Name: name}
}

// awaitStore waits until the controller has the latest version of an object, or knows that there is none.
func awaitStore[T cluster.Object](p *testPool, store *cluster.Store[T], name string, latest T) {
	var none T
	err := p.cluster.Get(p.Context(), p.key(name), latest)
	require.NoError(p, client.IgnoreNotFound(err))
	p.eventually(func(c *assert.CollectT) {
		held := store.Get(p.key(name))
		assert.True(c, held == none && err != nil || held != none && err == nil && !cluster.IsNewer(latest.GetResourceVersion(), held.GetResourceVersion()))
	})
}

// reconcile runs one of the controller's loops once, on the latest objects.
func (p *testPool) reconcile(loop string) {
	awaitStore(p, p.controller.Workloads, "arena", &api.Workload{})
	awaitStore(p, p.controller.Units, p.pod.Name, &api.Unit{})
	awaitStore(p, p.controller.Pods, p.pod.Name, &corev1.Pod{})
	name := "arena"
	if loop == "unit" || loop == "release" {
		name = p.pod.Name
	}
	if _, err := p.loops[loop].Reconcile(p.Context(), p.key(name)); !cluster.IsStale(err) {
		require.NoError(p, err)
	}
}

// converge runs the loops until they write nothing more. As in the controller, the unit's own loop comes first.
func (p *testPool) converge() {
	repeat := func(loops ...string) {
		for before := -1; before != len(p.writes()); {
			before = len(p.writes())
			for _, loop := range loops {
				p.reconcile(loop)
			}
		}
	}
	repeat("unit")
	repeat("pool", "slices", "release", "unit")
}

// patch applies a merge patch, written as YAML, to an object or with "status" to that subresource.
func (p *testPool) patch(object client.Object, text string) {
	data, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(p, err)
	if patch := client.RawPatch(types.MergePatchType, data); strings.HasPrefix(text, "status") {
		require.NoError(p, p.cluster.Status().Patch(p.Context(), object, patch))
	} else {
		require.NoError(p, p.cluster.Patch(p.Context(), object, patch))
	}
}

// scale changes the pool's size, and has the controller plan once.
func (p *testPool) scale(replicas string) {
	p.patch(&api.Workload{ObjectMeta: metav1.ObjectMeta{Namespace: p.pod.Namespace, Name: "arena"}}, "spec: {replicas: "+replicas+"}")
	p.reconcile("pool")
}

// bindPod brings the pool's one pod to the node. The controller has yet to see that.
func (p *testPool) bindPod() {
	node := p.pod.Spec.NodeName
	p.scale("1")
	p.pod.Name = p.controller.Units.By(cluster.ByWorkload, p.key("arena"))[0].Name
	p.converge()
	binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Namespace: p.pod.Namespace, Name: p.pod.Name}, Target: corev1.ObjectReference{Kind: "Node", Name: node}}
	require.NoError(p, p.cluster.SubResource("binding").Create(p.Context(), p.pod.DeepCopy(), binding))
	*p.pod = *p.latestPod(p)
}

func (p *testPool) latestPod(t require.TestingT) *corev1.Pod {
	pod := &corev1.Pod{}
	require.NoError(t, p.cluster.Get(p.Context(), p.key(p.pod.Name), pod))
	return pod
}

// runContainer starts the program, which has yet to say ready.
func (p *testPool) runContainer() {
	p.eventually(func(c *assert.CollectT) { assert.Len(c, p.agent.Served(), 1) })
	p.startContainer("c1")
	p.patch(p.pod.DeepCopy(), "status: {phase: Running, podIP: 10.0.0.1, podIPs: [{ip: 10.0.0.1}], containerStatuses: [{name: server, state: {running: {}}}]}")
}

// startUnit returns once the pool has a free unit, and nobody has anything left to write.
func (p *testPool) startUnit() {
	p.bindPod()
	p.converge()
	p.runContainer()
	p.forget()
	p.signal("ready", "")
	p.expect("agent PATCH units/status", "agent PATCH pods/status")
	p.converge()
	p.forget()
}

func (p *testPool) setPlayers(count players.Count) {
	p.players.count.Store(&count)
	p.agent.OnPlayers(string(p.pod.UID))
}

// wait moves both clocks.
func (p *testPool) wait(d time.Duration) {
	p.clock.Step(d)
	p.clockAhead.Add(int64(d))
	p.agent.wakeAll()
}

func (p *testPool) want(id string) *api.Allocation {
	return &api.Allocation{ObjectMeta: metav1.ObjectMeta{Namespace: p.pod.Namespace}, Spec: api.AllocationSpec{Workload: "arena", ID: id}}
}

func (p *testPool) allocate(id string) *api.Allocation {
	al, err := p.controller.Request(p.Context(), p.want(id), time.Minute, nil)
	require.NoError(p, err)
	return al
}
