package cri

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"zaroz.dev/zaroz/node/kubenet"
	"zaroz.dev/zaroz/node/record"
)

// fakeRuntime runs one container in each pod of pids, and counts how often it is asked for them.
type fakeRuntime struct {
	runtimeapi.RuntimeServiceClient
	pids      map[string]int
	sandboxes []*runtimeapi.PodSandbox
	// handler is that of the pods' RuntimeClass, and shim what containerd runs for it.
	handler, shim string
	err           error
	listings      atomic.Int32
}

func (r *fakeRuntime) ListContainers(context.Context, *runtimeapi.ListContainersRequest, ...grpc.CallOption) (*runtimeapi.ListContainersResponse, error) {
	r.listings.Add(1)
	list := &runtimeapi.ListContainersResponse{}
	for pod := range r.pids {
		list.Containers = append(list.Containers, &runtimeapi.Container{
			Id: pod, State: runtimeapi.ContainerState_CONTAINER_RUNNING, Labels: map[string]string{"io.kubernetes.pod.uid": pod},
		})
	}
	return list, r.err
}

func (r *fakeRuntime) ListPodSandbox(context.Context, *runtimeapi.ListPodSandboxRequest, ...grpc.CallOption) (*runtimeapi.ListPodSandboxResponse, error) {
	return &runtimeapi.ListPodSandboxResponse{Items: r.sandboxes}, nil
}

func (r *fakeRuntime) PodSandboxStatus(context.Context, *runtimeapi.PodSandboxStatusRequest, ...grpc.CallOption) (*runtimeapi.PodSandboxStatusResponse, error) {
	return &runtimeapi.PodSandboxStatusResponse{Status: &runtimeapi.PodSandboxStatus{RuntimeHandler: r.handler, Network: &runtimeapi.PodSandboxNetworkStatus{
		Ip: "10.0.0.2", AdditionalIps: []*runtimeapi.PodIP{{Ip: "192.0.2.1"}, {Ip: "fd00::2"}, {Ip: "fd01::2"}},
	}}}, nil
}

func (r *fakeRuntime) ContainerStatus(_ context.Context, in *runtimeapi.ContainerStatusRequest, _ ...grpc.CallOption) (*runtimeapi.ContainerStatusResponse, error) {
	return &runtimeapi.ContainerStatusResponse{Info: map[string]string{"info": fmt.Sprintf(`{"pid": %d, "runtimeType": %q}`, r.pids[in.GetContainerId()], r.shim)}}, nil
}

// fakeUnit keeps the container that was inspected for it, and passes exits on.
type fakeUnit struct {
	rec   record.Record
	exits chan<- string
}

func (u *fakeUnit) Record() record.Record   { return u.rec }
func (u *fakeUnit) OnExit(container string) { u.exits <- container }

func (u *fakeUnit) OnAddresses(addrs []netip.Addr)                      { u.rec.Container.Addrs = addrs }
func (u *fakeUnit) OnRunning(c record.Container)                        { u.rec.Container = c }
func (u *fakeUnit) OnContainer(record.Container, bool, time.Time) error { return nil }

func newWatcher(runtime *fakeRuntime) *Watcher {
	return NewWatcher(&Runtime{client: runtime}, slog.New(slog.DiscardHandler))
}

func TestPollingBacksOff(t *testing.T) {
	for name, c := range map[string]struct {
		container record.Container
		err       error
	}{
		"a unit never starts":    {},
		"a unit has crashed":     {container: record.Container{ID: "c1", State: record.Exited}},
		"the runtime is failing": {err: errors.New("it is restarting")},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				runtime := &fakeRuntime{err: c.err}
				w := newWatcher(runtime)
				go w.Run(t.Context(), func() []Unit { return []Unit{&fakeUnit{rec: record.Record{Container: c.container}}} })
				listingsIn := func(d time.Duration) int {
					time.Sleep(d)
					synctest.Wait()
					return int(runtime.listings.Swap(0))
				}
				require.GreaterOrEqual(t, listingsIn(time.Second), 5)
				require.Less(t, listingsIn(time.Minute), 25)
				require.Equal(t, 12, listingsIn(time.Minute))
				w.Poll()
				require.Equal(t, 1, listingsIn(0))
			})
		})
	}
}

func TestKernelReportsAnExit(t *testing.T) {
	dying, living := exec.Command("sleep", "600"), exec.Command("sleep", "600")
	for _, cmd := range []*exec.Cmd{dying, living} {
		require.NoError(t, cmd.Start())
		t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	}
	w := newWatcher(&fakeRuntime{pids: map[string]int{"dying": dying.Process.Pid, "living": living.Process.Pid}})
	exits := make(chan string, 4)
	units := []Unit{
		&fakeUnit{record.Record{Pod: record.Pod{UID: "dying"}}, exits}, &fakeUnit{record.Record{Pod: record.Pod{UID: "living"}}, exits},
	}
	for range 2 {
		wait, err := w.poll(t.Context(), units)
		require.NoError(t, err)
		require.Equal(t, pollResting, wait)
	}
	require.Equal(t, kubenet.Addrs("10.0.0.2", "fd00::2"), units[0].Record().Container.Addrs)

	require.NoError(t, dying.Process.Kill())
	require.Equal(t, "dying", <-exits)
	w.keepPidfds(nil)
	w.exits.Wait()
	require.Empty(t, exits)
}

func TestAUnitWithPublicPortsGetsItsAddressesBeforeItsContainer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runtime, u := &fakeRuntime{}, &fakeUnit{rec: record.Record{Pod: record.Pod{UID: "pod"}, Public: []record.PublicPort{{NodePort: 20000}}}}
		w := newWatcher(runtime)
		poll := func() time.Duration {
			wait, err := w.poll(t.Context(), []Unit{u})
			require.NoError(t, err)
			return wait
		}
		require.Equal(t, pollStarting, poll())
		time.Sleep(time.Hour)
		require.Equal(t, pollStalled, poll())
		require.Empty(t, u.rec.Container.Addrs)

		runtime.sandboxes = []*runtimeapi.PodSandbox{{Id: "sandbox", Metadata: &runtimeapi.PodSandboxMetadata{Uid: "pod"}}}
		poll()
		require.Equal(t, kubenet.Addrs("10.0.0.2", "fd00::2"), u.rec.Container.Addrs)
	})
}

func TestMissingRuntimeComesWithARemedy(t *testing.T) {
	_, err := Dial(t.Context(), []string{filepath.Join(t.TempDir(), "none.sock")})
	require.ErrorContains(t, err, "--runtime-socket")
}

func TestSandboxesAreRecognised(t *testing.T) {
	for _, c := range []struct{ handler, shim, want string }{
		{"", "io.containerd.runc.v2", ""},
		{"nvidia", "io.containerd.runc.v2", ""},
		{"untrusted", "io.containerd.runsc.v1", "gVisor"},
		{"kata-qemu", "", "Kata"},
	} {
		runtime := &Runtime{client: &fakeRuntime{handler: c.handler, shim: c.shim}}
		container, err := runtime.inspect(t.Context(), &runtimeapi.Container{})
		require.NoError(t, err)
		require.Equal(t, c.want, container.Sandbox, c)
	}
}
