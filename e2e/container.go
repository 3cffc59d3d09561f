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

// ifRunning calls use with the node's runtime and the ID of the pod's first container, if that runs.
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

// Running says whether the first container runs now.
func (p *Pod) Running() bool {
	p.t.Helper()
	return p.ifRunning(func(cri.RuntimeServiceClient, string) {})
}

// Exec runs a command in the first container, as its user. The error is the command's own failure.
func (p *Pod) Exec(command ...string) (stdout string, failure error) {
	p.t.Helper()
	running := p.ifRunning(func(runtime cri.RuntimeServiceClient, id string) {
		result, err := runtime.ExecSync(p.t.Context(), &cri.ExecSyncRequest{ContainerId: id, Cmd: command, Timeout: int64(2 * Patience.Seconds())})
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

// PID is the number, on its node, of the first container's main process.
func (p *Pod) PID() int {
	p.t.Helper()
	pid := p.pid()
	require.Greater(p.t, pid, 1, "the container of %s runs", p.Name)
	return pid
}

// Process is that process in the node's /proc.
func (p *Pod) Process() procfs.Proc {
	p.t.Helper()
	fs, err := procfs.NewFS(p.Node().Path("/proc"))
	require.NoError(p.t, err)
	process, err := fs.Proc(p.PID())
	require.NoError(p.t, err)
	return process
}

// pid is 0 if there is no process.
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

// Kill sends SIGKILL to that process, as a crash would.
func (p *Pod) Kill() {
	p.t.Helper()
	require.True(p.t, p.killIfRunning(), "the container of %s runs", p.Name)
}

// killIfRunning allows for a runtime that has yet to hear of an exit.
func (p *Pod) killIfRunning() bool {
	p.t.Helper()
	pid := p.pid()
	if pid <= 1 {
		return false
	}
	_, err := script("node", p.Node().String(), "kill", "-KILL", strconv.Itoa(pid))
	return err == nil
}

// Host makes sockets as the pod's program would, for as long as its present container runs.
func (p *Pod) Host() Host {
	p.t.Helper()
	return p.Node().hostOf(p.t, p.PID())
}
