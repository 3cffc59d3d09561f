//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"
)

// ifRunning calls use with the node's container runtime and the ID of the pod's first container, and reports whether
// that container runs. If it does not, use is not called.
func (p *Pod) ifRunning(use func(runtime cri.RuntimeServiceClient, id string)) (running bool) {
	p.t.Helper()
	conn, err := grpc.NewClient("unix://"+p.Node().Path("/run/containerd/containerd.sock"),
		grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(p.t, err)
	defer conn.Close()
	runtime := cri.NewRuntimeServiceClient(conn)
	list, err := runtime.ListContainers(p.t.Context(), &cri.ListContainersRequest{Filter: &cri.ContainerFilter{
		State: &cri.ContainerStateValue{State: cri.ContainerState_CONTAINER_RUNNING},
		LabelSelector: map[string]string{
			"io.kubernetes.pod.uid":        string(p.UID),
			"io.kubernetes.container.name": p.Spec.Containers[0].Name,
		},
	}})
	require.NoError(p.t, err)
	if len(list.Containers) == 0 {
		return false
	}
	use(runtime, list.Containers[0].Id)
	return true
}

// Running reports whether the first container runs now.
func (p *Pod) Running() bool {
	p.t.Helper()
	return p.ifRunning(func(cri.RuntimeServiceClient, string) {})
}

// Exec runs a command in the first container, as the container's user. It returns an error if the command exits with
// one, and ends the test if the command cannot be run.
func (p *Pod) Exec(command ...string) (stdout string, failure error) {
	p.t.Helper()
	running := p.ifRunning(func(runtime cri.RuntimeServiceClient, id string) {
		result, err := runtime.ExecSync(p.t.Context(), &cri.ExecSyncRequest{ContainerId: id, Cmd: command, Timeout: int64(2 * WaitTimeout.Seconds())})
		require.NoError(p.t, err)
		stdout = string(result.Stdout)
		if result.ExitCode != 0 {
			failure = fmt.Errorf("%q: exit code %d: %s", command, result.ExitCode, result.Stderr)
		}
	})
	require.True(p.t, running, "the container of %s runs", p.Name)
	return stdout, failure
}

// Sh runs a script under `sh -e`, which must succeed, and returns its output.
func (p *Pod) Sh(script string) string {
	p.t.Helper()
	out, err := p.Exec("sh", "-ec", script)
	require.NoError(p.t, err, out)
	return out
}

// PID returns the process ID, on the pod's node, of the first container's main process.
func (p *Pod) PID() int {
	p.t.Helper()
	pid := p.pid()
	require.Greater(p.t, pid, 1, "the container of %s runs", p.Name)
	return pid
}

// Process returns the first container's main process in the node's /proc.
func (p *Pod) Process() procfs.Proc {
	p.t.Helper()
	fs, err := procfs.NewFS(p.Node().Path("/proc"))
	require.NoError(p.t, err)
	process, err := fs.Proc(p.PID())
	require.NoError(p.t, err)
	return process
}

// pid is like PID, but returns 0 if the container does not run.
func (p *Pod) pid() int {
	p.t.Helper()
	var info struct{ PID int }
	p.ifRunning(func(runtime cri.RuntimeServiceClient, id string) {
		// The container may be gone by now.
		if status, err := runtime.ContainerStatus(p.t.Context(), &cri.ContainerStatusRequest{ContainerId: id, Verbose: true}); err == nil {
			require.NoError(p.t, json.Unmarshal([]byte(status.Info["info"]), &info))
		}
	})
	return info.PID
}

// Kill sends SIGKILL to the first container's main process, to simulate a crash.
func (p *Pod) Kill() {
	p.t.Helper()
	require.True(p.t, p.killIfRunning(), "the container of %s runs", p.Name)
}

// killIfRunning reports whether it killed the process. The runtime may still list a process that has exited.
func (p *Pod) killIfRunning() bool {
	p.t.Helper()
	pid := p.pid()
	if pid <= 1 {
		return false
	}
	_, err := script("node", p.Node().String(), "kill", "-KILL", strconv.Itoa(pid))
	return err == nil
}

// Host makes sockets in the pod's network namespace. It works for as long as the present container runs.
func (p *Pod) Host() Host {
	p.t.Helper()
	return p.Node().hostOf(p.t, p.PID())
}
