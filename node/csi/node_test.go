package csi

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	spec "github.com/container-storage-interface/spec/lib/go/csi"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"
	"k8s.io/apimachinery/pkg/types"

	"zaroz.dev/zaroz/internal/notify"
	"zaroz.dev/zaroz/node/mounts"
	"zaroz.dev/zaroz/unitdir"
)

// roleVariable is "node" in the process that runs the tests, and the node's folder in an agent.
const roleVariable = "ZAROZ_CSI_TEST"

// TestMain runs the tests in a mount namespace of their own, which stands for the node's.
func TestMain(m *testing.M) {
	switch role := os.Getenv(roleVariable); role {
	case "node":
		os.Exit(m.Run())
	case "":
		node := exec.Command(os.Args[0], os.Args[1:]...)
		node.Env, node.Stdout, node.Stderr = append(os.Environ(), roleVariable+"=node"), os.Stdout, os.Stderr
		node.SysProcAttr = &syscall.SysProcAttr{Unshareflags: unix.CLONE_NEWNS}
		if err := node.Run(); err != nil {
			fmt.Println("these tests need root:", err)
			os.Exit(1)
		}
	default:
		ctx, stop := signal.NotifyContext(context.Background(), unix.SIGTERM)
		defer stop()
		d := driverIn(role)
		d.Run(ctx, func(ctx context.Context, pod types.UID) error {
			_ = os.WriteFile(filepath.Join(role, "awaited-"+string(pod)), nil, 0o644)
			for !d.Mounts.Published(pod) {
				if pod == "refused" || !notify.Sleep(ctx, time.Millisecond) {
					return errors.New("label the namespace")
				}
			}
			return nil
		})
	}
}

func driverIn(dir string) *Driver {
	return &Driver{Node: "n1", Kubelet: KubeletDir(filepath.Join(dir, "kubelet")), Mounts: mounts.Root(filepath.Join(dir, "run")), Log: slog.Default()}
}

// testNode has the kubelet's folder and the agent's on a shared mount. The test plays the kubelet and the units.
type testNode struct {
	*testing.T
	*Driver
	dir string
}

func newNode(t *testing.T) *testNode {
	dir, err := os.MkdirTemp("", "csi") // The test's own folder may be too long for a socket.
	require.NoError(t, err)
	require.NoError(t, unix.Mount("node", dir, "tmpfs", 0, ""))
	t.Cleanup(func() { require.NoError(t, errors.Join(unix.Unmount(dir, unix.MNT_DETACH), os.Remove(dir))) })
	require.NoError(t, unix.Mount("", dir, "", unix.MS_SHARED, ""))
	n := &testNode{t, driverIn(dir), dir}
	require.NoError(t, errors.Join(os.MkdirAll(n.Kubelet.pods(), 0o750), os.MkdirAll(filepath.Dir(n.Kubelet.Socket()), 0o750), n.Mounts.Prepare()))
	return n
}

// startAgent runs a driver in a process with its own mount namespace, as in a container.
func (n *testNode) startAgent() (stop func(syscall.Signal)) {
	agent := exec.Command(os.Args[0])
	agent.Env, agent.Stderr = append(os.Environ(), roleVariable+"="+n.dir), n.Output()
	agent.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNS}
	require.NoError(n, agent.Start())
	stop = func(s syscall.Signal) {
		_ = agent.Process.Signal(s)
		_ = agent.Wait()
	}
	n.Cleanup(func() { stop(unix.SIGKILL) })
	return stop
}

// dial makes a new connection, as the kubelet does for each call. Calls on it wait until a driver listens.
func (n *testNode) dial() *grpc.ClientConn {
	conn, err := grpc.NewClient("unix://"+n.Kubelet.Socket(), grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.WaitForReady(true)),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: backoff.Config{BaseDelay: time.Millisecond, MaxDelay: time.Millisecond}, MinConnectTimeout: time.Minute}))
	require.NoError(n, err)
	n.Cleanup(func() { _ = conn.Close() })
	return conn
}

// addUnit makes a unit's directory, and publishes it.
func (n *testNode) addUnit(pod types.UID, content string) {
	public := filepath.Join(n.Mounts.Home(pod), unitdir.Public)
	require.NoError(n, errors.Join(n.Mounts.Create(pod), os.Mkdir(public, 0o755), os.Mkdir(filepath.Join(n.Mounts.Home(pod), "spent"), 0o700),
		os.WriteFile(filepath.Join(public, "unit.json"), []byte(content), 0o644), n.Mounts.Publish(pod)))
}

// request returns the kubelet's request for a pod, and makes the folder that the kubelet would.
func (n *testNode) request(pod types.UID) *spec.NodePublishVolumeRequest {
	target := filepath.Join(n.Kubelet.pods(), string(pod), "volumes/kubernetes.io~csi/zaroz/mount")
	require.NoError(n, os.MkdirAll(filepath.Dir(target), 0o750))
	return &spec.NodePublishVolumeRequest{
		VolumeId: "csi-" + string(pod), TargetPath: target,
		VolumeCapability: &spec.VolumeCapability{AccessType: &spec.VolumeCapability_Mount{Mount: &spec.VolumeCapability_MountVolume{}}},
		VolumeContext: map[string]string{
			"csi.storage.k8s.io/pod.uid": string(pod), "csi.storage.k8s.io/pod.name": "arena-0", "csi.storage.k8s.io/pod.namespace": "games",
			"csi.storage.k8s.io/serviceAccount.name": "default", "csi.storage.k8s.io/ephemeral": "true",
		},
	}
}

func (n *testNode) publish(r *spec.NodePublishVolumeRequest) error {
	_, err := spec.NewNodeClient(n.dial()).NodePublishVolume(n.Context(), r)
	return err
}

func (n *testNode) unpublish(r *spec.NodePublishVolumeRequest) error {
	_, err := spec.NewNodeClient(n.dial()).NodeUnpublishVolume(n.Context(), &spec.NodeUnpublishVolumeRequest{VolumeId: r.VolumeId, TargetPath: r.TargetPath})
	return err
}

// publishInBackground returns once the call waits for the unit.
func (n *testNode) publishInBackground(pod types.UID) <-chan error {
	request, result, awaited := n.request(pod), make(chan error, 1), filepath.Join(n.dir, "awaited-"+string(pod))
	go func() { result <- n.publish(request) }()
	require.Eventually(n, func() bool { return os.Remove(awaited) == nil }, time.Minute, time.Millisecond)
	return result
}

// mountsAt counts the mounts that the kubelet sees at a path.
func (n *testNode) mountsAt(path string) int {
	table, err := os.ReadFile("/proc/self/mountinfo")
	require.NoError(n, err)
	return strings.Count(string(table), " "+path+" ")
}

func (n *testNode) read(path ...string) string {
	content, err := os.ReadFile(filepath.Join(path...))
	require.NoError(n, err)
	return string(content)
}
