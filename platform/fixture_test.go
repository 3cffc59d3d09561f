package platform

import (
	"context"
	"maps"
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
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	testingclock "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/testenv"
	"zaroz.dev/zaroz/platform/allocation"
	"zaroz.dev/zaroz/platform/cluster"
	"zaroz.dev/zaroz/platform/workload"
)

// The tests of this package run the real packages against a real API server. None depends on timing: the clock
// moves only when a test moves it, a test calls the reconcilers itself, and each wait is for a condition.
// They do not run in parallel, because all of them see the same Nodes.
func TestMain(m *testing.M) { os.Exit(testenv.Run(m)) }

// hangTimeout only keeps a broken test from hanging.
const hangTimeout = 2 * time.Minute

// fixture is a namespace with one replica of the controller, and the node n1. The workload's name is arena.
type fixture struct {
	*replica
	t         *testing.T
	ctx       context.Context
	namespace string
	admin     client.Client
	clock     *testClock
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, namespace: testenv.Namespace(t)}
	ctx, cancel := context.WithTimeout(t.Context(), hangTimeout)
	t.Cleanup(cancel)
	f.ctx, f.admin = ctx, client.NewNamespacedClient(testenv.Client(t), f.namespace)
	// The clock is a day ahead, so every time that the API server stamps is long past, however slow the test is.
	// A new pod therefore looks a day old. Test a rule on a pod's age in the tables of plan.
	f.clock = &testClock{FakeClock: testingclock.NewFakeClock(time.Now().Add(24 * time.Hour).Truncate(time.Second))}
	f.addNode("n1")
	f.replica = f.newReplica()
	return f
}

// testClock is a fake clock that can call a function after each reading.
type testClock struct {
	*testingclock.FakeClock
	afterReading func()
}

func (c *testClock) Now() time.Time {
	if c.afterReading != nil {
		defer c.afterReading()
	}
	return c.FakeClock.Now()
}

// replica is one process of the controller. Its stores follow the API server, but its loops do not run by themselves.
type replica struct {
	*cluster.Cluster
	f         *fixture
	allocator *allocation.Allocator
	loops     map[string]cluster.Loop
	writes    atomic.Int64
	stalled   sync.RWMutex // while a test holds it, writes are counted and then wait, as do reads of the Allocation "stalled"
	hook      atomic.Pointer[hook]
}

func (f *fixture) newReplica() *replica {
	r, config := &replica{f: f, loops: map[string]cluster.Loop{}}, testenv.Config(f.t)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return transport{r, next} })
	var err error
	r.Cluster, err = cluster.New(f.ctx, config, f.namespace, f.clock)
	require.NoError(f.t, err)
	// This opens the connection that the watches then share. Each would otherwise make a TLS handshake of its own.
	require.NoError(f.t, r.Client.Get(f.ctx, cluster.Key{Name: f.namespace}, &corev1.Namespace{}))
	r.Watch(f.ctx)
	require.NoError(f.t, r.Synced(f.ctx))
	r.allocator = allocation.New(r.Cluster)
	for _, loop := range leaderLoops(r.Cluster, r.allocator, Options{RelayShieldTimeout: time.Hour}) {
		r.loops[loop.Name] = loop
	}
	r.loops["workload"] = workload.Pools(r.Cluster, 0) // The clock stands still, so counts that wait would never be written.
	return r
}

// sender passes a request on to the API server.
type sender func() (*http.Response, error)

type hook struct {
	method, path string
	handle       func(sender) (*http.Response, error)
}

// intercept hands the replica's next request with that method, and with path in its URL, to handle.
func (r *replica) intercept(method, path string, handle func(sender) (*http.Response, error)) {
	r.hook.Store(&hook{method, path, handle})
	r.f.t.Cleanup(func() { assert.Nil(r.f.t, r.hook.Load(), "there was no %s of %s", method, path) })
}

// before holds such a request back until meanwhile has run.
func (r *replica) before(method, path string, meanwhile func()) {
	r.intercept(method, path, func(send sender) (*http.Response, error) {
		meanwhile()
		return send()
	})
}

// failures are the two ways in which a write can fail. The caller cannot tell them apart.
var failures = map[string]func(sender) (*http.Response, error){
	"is lost": func(sender) (*http.Response, error) { return nil, context.DeadlineExceeded },
	"lands but times out": func(send sender) (*http.Response, error) {
		if response, err := send(); err == nil {
			_ = response.Body.Close()
		}
		return nil, context.DeadlineExceeded
	},
}

type transport struct {
	*replica
	next http.RoundTripper
}

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet && !strings.Contains(request.URL.Path, "/events") {
		t.writes.Add(1)
	}
	if request.Method != http.MethodGet || strings.HasSuffix(request.URL.Path, "/allocations/stalled") {
		t.stalled.RLock()
		defer t.stalled.RUnlock()
	}
	send := func() (*http.Response, error) { return t.next.RoundTrip(request) }
	if h := t.hook.Load(); h != nil && h.method == request.Method && strings.Contains(request.URL.Path, h.path) && t.hook.CompareAndSwap(h, nil) {
		return h.handle(send)
	}
	return send()
}

// await waits until a condition holds.
func (f *fixture) await(what string, holds func() bool) {
	f.t.Helper()
	for pause := time.Millisecond; !holds(); pause = min(2*pause, 100*time.Millisecond) {
		require.NoError(f.t, f.ctx.Err(), "waiting until %s", what)
		time.Sleep(pause)
	}
}

// sync waits until the stores show the namespace as the API server has it. The lists go out together, because the
// server can take a tenth of a second over each.
func (r *replica) sync() {
	var all sync.WaitGroup
	all.Go(func() { syncStore(r.f, r.Workloads, api.GroupVersion) })
	all.Go(func() { syncStore(r.f, r.Units, api.GroupVersion) })
	all.Go(func() { syncStore(r.f, r.Allocations, api.GroupVersion) })
	all.Go(func() { syncStore(r.f, r.Pods, corev1.SchemeGroupVersion, client.HasLabels{api.WorkloadLabel}) })
	all.Wait()
}

func syncStore[T cluster.Object](f *fixture, store *cluster.Store[T], group schema.GroupVersion, options ...client.ListOption) {
	f.await("the store has each "+store.Kind(), func() bool {
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(group.WithKind(store.Kind() + "List"))
		require.NoError(f.t, f.admin.List(f.ctx, list, options...))
		actual, stored := map[string]string{}, map[string]string{}
		for _, obj := range list.Items {
			actual[obj.Name] = obj.ResourceVersion
		}
		for _, obj := range store.All() {
			if obj.GetNamespace() == f.namespace || obj.GetNamespace() == "" {
				stored[obj.GetName()] = obj.GetResourceVersion()
			}
		}
		return maps.Equal(actual, stored)
	})
}

// reconcile runs one of the leader's loops once, for one name, and returns how soon it wants to run again.
func (r *replica) reconcile(loop, name string) (time.Duration, error) {
	return r.loops[loop].Reconcile(r.f.ctx, r.f.key(name))
}

// converge runs the leader's loops over the namespace until they write nothing more.
func (r *replica) converge() {
	r.f.t.Helper()
	for r.sync(); r.round(); r.sync() {
		// The stores show the replica's own writes at once, so these rounds need no sync.
		for r.round() {
			require.NoError(r.f.t, r.f.ctx.Err(), "the loops keep writing")
		}
	}
}

// round reconciles each object of the namespace once, and reports whether that wrote anything.
func (r *replica) round() bool {
	before := r.writes.Load()
	run := func(loop, name string) {
		if _, err := r.reconcile(loop, name); !cluster.IsStale(err) {
			require.NoError(r.f.t, err, "%s %s", loop, name)
		}
	}
	run("workload", "arena")
	for _, u := range r.Units.By(cluster.ByWorkload, r.f.key("arena")) {
		run("unit", u.Name)
		run("release", u.Name)
	}
	for _, al := range r.Allocations.All() {
		if al.Namespace == r.f.namespace {
			run("allocation", al.Name)
		}
	}
	return r.writes.Load() != before
}

func (f *fixture) key(name string) cluster.Key {
	return cluster.Key{Namespace: f.namespace, Name: name}
}

func (f *fixture) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: f.namespace, Name: name}
}

// create creates an object from the fields of a YAML map, written without its braces.
func (f *fixture) create(fields string) {
	f.t.Helper()
	obj := &unstructured.Unstructured{}
	require.NoError(f.t, yaml.Unmarshal([]byte("{"+fields+"}"), obj))
	require.NoError(f.t, f.admin.Create(f.ctx, obj))
}

// patch applies a merge patch, written as YAML, to an object.
func (f *fixture) patch(obj client.Object, change string) {
	f.t.Helper()
	data, err := yaml.YAMLToJSON([]byte(change))
	require.NoError(f.t, err)
	require.NoError(f.t, f.admin.Patch(f.ctx, obj, client.RawPatch(types.MergePatchType, data)))
}

func (f *fixture) unit(name string) *api.Unit {
	u := &api.Unit{}
	require.NoError(f.t, f.admin.Get(f.ctx, f.key(name), u))
	return u
}

func (f *fixture) units() []api.Unit {
	var list api.UnitList
	require.NoError(f.t, f.admin.List(f.ctx, &list))
	return list.Items
}

func (f *fixture) allocations() []api.Allocation {
	var list api.AllocationList
	require.NoError(f.t, f.admin.List(f.ctx, &list))
	return list.Items
}

// pods returns the pods of the units.
func (f *fixture) pods() []corev1.Pod {
	var list corev1.PodList
	require.NoError(f.t, f.admin.List(f.ctx, &list, client.HasLabels{api.WorkloadLabel}))
	return list.Items
}

// writeFiles returns a new folder with these files.
func (f *fixture) writeFiles(files map[string][]byte) string {
	dir := f.t.TempDir()
	for name, content := range files {
		require.NoError(f.t, os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o700))
		require.NoError(f.t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	return dir
}

// background runs a function in a goroutine, and returns one that waits for its result.
func background[T any](run func() (T, error)) func() (T, error) {
	result := sync.OnceValues(run)
	go func() { _, _ = result() }()
	return result
}
