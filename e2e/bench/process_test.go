//go:build bench

package bench

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"zaroz.dev/zaroz/e2e"
)

// process is a process of the cluster, as /proc shows it.
type process struct {
	t    *testing.T
	proc procfs.Proc
	dir  string
}

func processIn(t *testing.T, mount string, pid int) process {
	fs, err := procfs.NewFS(mount)
	require.NoError(t, err)
	proc, err := fs.Proc(pid)
	require.NoError(t, err)
	return process{t, proc, filepath.Join(mount, strconv.Itoa(pid))}
}

func processOf(t *testing.T, pod *e2e.Pod) process {
	return processIn(t, pod.Node().Path("/proc"), pod.PID())
}

// controlPlane returns the process "api", "etcd", "scheduler" or "controller-manager".
func controlPlane(t *testing.T, name string) process {
	text, err := os.ReadFile(filepath.Join(strings.TrimSpace(e2e.Cluster(t, "dir")), name+".pid"))
	require.NoError(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	require.NoError(t, err)
	return processIn(t, procfs.DefaultMountPoint, pid)
}

// anonymous is the resident memory that no file backs, in bytes.
func (p process) anonymous() float64 {
	status, err := p.proc.NewStatus()
	require.NoError(p.t, err)
	return float64(status.RssAnon)
}

// cpu is the time used so far, in seconds.
func (p process) cpu() float64 {
	stat, err := p.proc.Stat()
	require.NoError(p.t, err)
	return stat.CPUTime()
}

// signal sends a Unix signal through the process's folder in /proc, because its PID is valid only on its node.
func (p process) signal(sig unix.Signal) {
	dir, err := os.Open(p.dir)
	require.NoError(p.t, err)
	defer dir.Close()
	require.NoError(p.t, unix.PidfdSendSignal(int(dir.Fd()), sig, nil, 0))
}

// cpuAccount adds up the CPU time that some processes use during calls of measureCPU.
type cpuAccount struct {
	name string
	of   []process
	cpu  float64
}

func measureCPU(accounts []*cpuAccount, work func()) {
	read := func(sign float64) {
		for _, b := range accounts {
			for _, p := range b.of {
				b.cpu += sign * p.cpu()
			}
		}
	}
	read(-1)
	work()
	read(+1)
}
