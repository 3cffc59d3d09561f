package cri

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"
	"k8s.io/apimachinery/pkg/types"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/node/kubenet"
	"zaroz.dev/zaroz/node/record"
)

// Timeout bounds one round of calls to the runtime.
const Timeout = 5 * time.Second

// hostRoot is the node's root folder, as its first process sees it. A path through it still works after the
// runtime has restarted and made a new socket.
const hostRoot = "/proc/1/root"

// Sockets are where distributions keep the container runtime's socket. A distribution's own
// comes first, since the host may run another containerd for Docker.
var Sockets = []string{
	"/run/k3s/containerd/containerd.sock",
	"/run/k0s/containerd.sock",
	"/var/snap/microk8s/common/run/containerd.sock",
	"/run/crio/crio.sock",
	"/run/cri-dockerd.sock",
	"/run/containerd/containerd.sock",
}

// Runtime is a connection to the node's container runtime.
type Runtime struct {
	// Socket is the runtime's path on the node.
	Socket string
	conn   *grpc.ClientConn
	client runtimeapi.RuntimeServiceClient
}

// Dial connects to the first of the host's sockets that speaks CRI and is in use.
func Dial(ctx context.Context, sockets []string) (*Runtime, error) {
	var errs []error
	for _, socket := range sockets {
		socket = strings.TrimPrefix(socket, "unix://")
		path := hostRoot + socket
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		conn, err := grpc.NewClient("unix://"+path,
			grpc.WithTransportCredentials(insecure.NewCredentials()),
			grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(16<<20)),
			grpc.WithConnectParams(grpc.ConnectParams{
				Backoff:           backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 2, MaxDelay: time.Second},
				MinConnectTimeout: Timeout,
			}))
		if err != nil {
			return nil, fmt.Errorf("runtime socket %s: %w", socket, err)
		}
		r := &Runtime{socket, conn, runtimeapi.NewRuntimeServiceClient(conn)}
		call, cancel := context.WithTimeout(ctx, Timeout)
		containers, err := r.newest(call)
		cancel()
		if err == nil && len(containers) == 0 {
			err = errors.New("it has no containers, so it is not the kubelet's") // That would have at least the agent's.
		}
		if err == nil {
			return r, nil
		}
		errs = append(errs, fmt.Errorf("%s: %w", socket, err), conn.Close())
	}
	return nil, errors.Join(append(errs, fmt.Errorf("no container runtime answers at %q; "+
		"give the kubelet's containerRuntimeEndpoint with --runtime-socket", sockets))...)
}

// Close ends the connection.
func (r *Runtime) Close() error { return r.conn.Close() }

type containerKey struct {
	pod  types.UID
	name string
}

// newest returns the latest container under each name in each pod.
func (r *Runtime) newest(ctx context.Context) (map[containerKey]*runtimeapi.Container, error) {
	list, err := r.client.ListContainers(ctx, &runtimeapi.ListContainersRequest{})
	if err != nil {
		return nil, fmt.Errorf("list containers: %w", err)
	}
	newest := map[containerKey]*runtimeapi.Container{}
	for _, c := range list.GetContainers() {
		key := containerKey{types.UID(c.GetLabels()["io.kubernetes.pod.uid"]), c.GetMetadata().GetName()}
		if rival := newest[key]; rival == nil || isNewer(c, rival) {
			newest[key] = c
		}
	}
	return newest, nil
}

// isNewer prefers a running container to a later one, since the clock may have been set back between the two.
func isNewer(a, b *runtimeapi.Container) bool {
	if running := runtimeapi.ContainerState_CONTAINER_RUNNING; (a.GetState() == running) != (b.GetState() == running) {
		return a.GetState() == running
	}
	return a.GetCreatedAt() > b.GetCreatedAt()
}

// describe converts what the list says of a container. For nil it returns a Container without an ID.
func describe(c *runtimeapi.Container) record.Container {
	out := record.Container{ID: c.GetId(), Created: time.Unix(0, c.GetCreatedAt()), State: record.Created}
	switch c.GetState() {
	case runtimeapi.ContainerState_CONTAINER_RUNNING:
		out.State = record.Running
	case runtimeapi.ContainerState_CONTAINER_EXITED:
		out.State = record.Exited
	}
	return out
}

// readySandboxes returns the ID of each pod's sandbox, if its network has been set up.
func (r *Runtime) readySandboxes(ctx context.Context) (map[types.UID]string, error) {
	ready := &runtimeapi.PodSandboxStateValue{State: runtimeapi.PodSandboxState_SANDBOX_READY}
	list, err := r.client.ListPodSandbox(ctx, &runtimeapi.ListPodSandboxRequest{Filter: &runtimeapi.PodSandboxFilter{State: ready}})
	if err != nil {
		return nil, fmt.Errorf("list sandboxes: %w", err)
	}
	ids := map[types.UID]string{}
	for _, s := range list.GetItems() {
		ids[types.UID(s.GetMetadata().GetUid())] = s.GetId()
	}
	return ids, nil
}

// inspectPod returns the addresses of a pod's sandbox, and the handler of its RuntimeClass.
func (r *Runtime) inspectPod(ctx context.Context, sandboxID string) (addrs []netip.Addr, handler string, err error) {
	sandbox, err := r.client.PodSandboxStatus(ctx, &runtimeapi.PodSandboxStatusRequest{PodSandboxId: sandboxID})
	if err != nil {
		return nil, "", fmt.Errorf("inspect sandbox: %w", err)
	}
	network := sandbox.GetStatus().GetNetwork()
	addrs = kubenet.Addrs(network.GetIp())
	for _, ip := range network.GetAdditionalIps() {
		// Like the kubelet, take one address of each family. Any others are on networks outside the cluster.
		if more := kubenet.Addrs(ip.GetIp()); len(addrs) == 1 && len(more) == 1 && more[0].Is4() != addrs[0].Is4() {
			addrs = append(addrs, more...)
		}
	}
	return addrs, sandbox.GetStatus().GetRuntimeHandler(), nil
}

// inspect describes a running container with its addresses and its process.
func (r *Runtime) inspect(ctx context.Context, c *runtimeapi.Container) (out record.Container, err error) {
	out = describe(c)
	var handler string
	if out.Addrs, handler, err = r.inspectPod(ctx, c.GetPodSandboxId()); err != nil {
		return out, err
	}
	status, err := r.client.ContainerStatus(ctx, &runtimeapi.ContainerStatusRequest{ContainerId: c.GetId(), Verbose: true})
	if err != nil {
		return out, fmt.Errorf("inspect container: %w", err)
	}
	var info struct {
		Pid         int
		RuntimeType string
	}
	_ = json.Unmarshal([]byte(status.GetInfo()["info"]), &info) // CRI does not promise these fields.
	out.PID, out.Sandbox, out.Inspected = info.Pid, api.SandboxOf(handler+" "+info.RuntimeType), true
	return out, nil
}
