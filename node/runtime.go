package node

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
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"
)

const runtimeTimeout = 5 * time.Second

// RuntimeSockets are where distributions keep the container runtime's socket. A distribution's own
// comes first, since the host may run another containerd for Docker.
var RuntimeSockets = []string{
	"/run/k3s/containerd/containerd.sock",
	"/run/k0s/containerd.sock",
	"/var/snap/microk8s/common/run/containerd.sock",
	"/run/crio/crio.sock",
	"/run/cri-dockerd.sock",
	"/run/containerd/containerd.sock",
}

// containerRuntime asks the node's runtime about containers, which it knows before the API server does,
// and in an outage. It only reads.
type containerRuntime struct {
	conn   *grpc.ClientConn
	client cri.RuntimeServiceClient
}

// dialRuntime takes the first of the host's sockets that speaks CRI and is in use.
func dialRuntime(ctx context.Context, sockets []string) (*containerRuntime, error) {
	var errs []error
	for _, socket := range sockets {
		// The host's root as its first process sees it follows a runtime that restarts and makes a new socket.
		path := hostRoot + strings.TrimPrefix(socket, "unix://")
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		conn, err := grpc.NewClient("unix://"+path,
			grpc.WithTransportCredentials(insecure.NewCredentials()),
			grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(16<<20)),
			grpc.WithConnectParams(grpc.ConnectParams{
				Backoff:           backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 2, MaxDelay: time.Second},
				MinConnectTimeout: runtimeTimeout,
			}))
		if err != nil {
			return nil, fmt.Errorf("runtime socket %s: %w", socket, err)
		}
		r := &containerRuntime{conn, cri.NewRuntimeServiceClient(conn)}
		call, cancel := context.WithTimeout(ctx, runtimeTimeout)
		containers, err := r.newest(call)
		cancel()
		if err == nil && len(containers) == 0 {
			err = errors.New("it has no containers, so it is not the kubelet's") // which runs this very pod
		}
		if err == nil {
			return r, nil
		}
		errs = append(errs, fmt.Errorf("%s: %w", socket, err), conn.Close())
	}
	return nil, errors.Join(append(errs, fmt.Errorf("no container runtime answers at %q; "+
		"give the kubelet's containerRuntimeEndpoint with --runtime-socket", sockets))...)
}

type containerKey struct {
	pod  types.UID
	name string
}

// newest returns the latest container under each name in each pod.
func (r *containerRuntime) newest(ctx context.Context) (map[containerKey]*cri.Container, error) {
	list, err := r.client.ListContainers(ctx, &cri.ListContainersRequest{})
	if err != nil {
		return nil, fmt.Errorf("list containers: %w", err)
	}
	newest := map[containerKey]*cri.Container{}
	for _, c := range list.GetContainers() {
		key := containerKey{types.UID(c.GetLabels()["io.kubernetes.pod.uid"]), c.GetMetadata().GetName()}
		if rival := newest[key]; rival == nil || isNewer(c, rival) {
			newest[key] = c
		}
	}
	return newest, nil
}

// isNewer trusts the clock last, since it may have been set back between the two.
func isNewer(a, b *cri.Container) bool {
	if running := cri.ContainerState_CONTAINER_RUNNING; (a.GetState() == running) != (b.GetState() == running) {
		return a.GetState() == running
	}
	return a.GetCreatedAt() > b.GetCreatedAt()
}

// inspect returns a running container's addresses, and its process on the host or 0 if the runtime
// names none.
func (r *containerRuntime) inspect(ctx context.Context, c *cri.Container) ([]netip.Addr, int, error) {
	sandbox, err := r.client.PodSandboxStatus(ctx, &cri.PodSandboxStatusRequest{PodSandboxId: c.GetPodSandboxId()})
	if err != nil {
		return nil, 0, fmt.Errorf("inspect sandbox: %w", err)
	}
	network := sandbox.GetStatus().GetNetwork()
	addrs := parseAddrs(network.GetIp())
	for _, ip := range network.GetAdditionalIps() {
		// With several networks the rest are not the cluster's. The kubelet too takes one of each family.
		if more := parseAddrs(ip.GetIp()); len(addrs) == 1 && len(more) == 1 && more[0].Is4() != addrs[0].Is4() {
			addrs = append(addrs, more...)
		}
	}
	status, err := r.client.ContainerStatus(ctx, &cri.ContainerStatusRequest{ContainerId: c.GetId(), Verbose: true})
	if err != nil {
		return nil, 0, fmt.Errorf("inspect container: %w", err)
	}
	var info struct{ Pid int }
	_ = json.Unmarshal([]byte(status.GetInfo()["info"]), &info) // CRI does not promise it
	return addrs, info.Pid, nil
}
