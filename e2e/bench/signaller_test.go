//go:build bench

package bench

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/cilium/ebpf"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/e2e"
)

// signaller changes a unit's accepting signal, and measures the time until the BPF map shows it.
type signaller struct {
	t       *testing.T
	set     *ebpf.Map
	folder  *os.File
	socket  net.Conn
	answers *bufio.Reader
	full    bool
}

func newSignaller(t *testing.T, set *ebpf.Map, folder string) *signaller {
	dir, err := os.Open(folder)
	require.NoError(t, err)
	t.Cleanup(func() { _ = dir.Close() })
	return &signaller{t: t, set: set, folder: dir}
}

// signallerFor returns a signaller for a real unit, which is put back in the set when the row ends.
func signallerFor(t *testing.T, pod *e2e.Pod) *signaller {
	s := newSignaller(t, setOf(t, pod.Node()), pod.Path("signals"))
	var err error
	s.socket, err = net.Dial("unix", pod.Path("signal.sock"))
	require.NoError(t, err)
	s.answers = bufio.NewReader(s.socket)
	t.Cleanup(func() {
		_ = s.socket.Close()
		pod.Signal("accepting", "true")
	})
	return s
}

// startFloor runs the probe's bare inotify loop under the agent's conditions: in a pod on the node, with the same
// resource requests.
func startFloor(t *testing.T, ns *e2e.Namespace, node e2e.Node) *signaller {
	folder, pin := "/run/"+ns.Name, "/sys/fs/bpf/"+ns.Name
	ours := setOf(t, node)
	set, err := ebpf.NewMap(&ebpf.MapSpec{Type: ours.Type(), KeySize: ours.KeySize(), ValueSize: ours.ValueSize(), MaxEntries: 1})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, errors.Join(set.Unpin(), set.Close())) })
	require.NoError(t, errors.Join(set.Pin(node.Path(pin)), os.Mkdir(node.Path(folder), 0o755)))

	spec := withProbe(e2e.PlainPod("floor", node), "floor", folder, pin)
	spec.Spec.HostNetwork = true // A node with the large pool has no pod address left.
	c := &spec.Spec.Containers[0]
	c.Ports, c.SecurityContext = nil, &corev1.SecurityContext{Privileged: new(true)}
	c.Resources = node.Agent(t).Spec.Containers[0].Resources
	for name, path := range map[string]string{"signals": folder, "bpf": "/sys/fs/bpf"} {
		spec.Spec.Volumes = append(spec.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: path}}})
		c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: path})
	}
	pod := ns.Start(spec)[0]
	e2e.Eventually(t, func(c *assert.CollectT) { assert.Contains(c, pod.Log(c), "watching") })
	return newSignaller(t, set, node.Path(folder))
}

func (s *signaller) next() string {
	s.full = !s.full
	return strconv.FormatBool(!s.full)
}

// write makes the three system calls of `echo false > accepting`.
func (s *signaller) write(value string) error {
	file, err := unix.Openat(int(s.folder.Fd()), "accepting", unix.O_WRONLY|unix.O_CREAT|unix.O_TRUNC|unix.O_CLOEXEC, 0o644)
	if err != nil {
		return err
	}
	_, err = unix.Write(file, []byte(value+"\n"))
	return errors.Join(err, unix.Close(file))
}

func (s *signaller) byFile() float64 {
	value := s.next()
	return s.untilInMap(func() error { return s.write(value) })
}

// bySocket uses a connection that stays open.
func (s *signaller) bySocket() float64 {
	value := s.next()
	request := fmt.Appendf(nil, "POST /accepting HTTP/1.1\r\nHost: unit\r\nContent-Length: %d\r\n\r\n%s", len(value), value)
	took := s.untilInMap(func() error {
		_, err := s.socket.Write(request)
		return err
	})
	answer, err := http.ReadResponse(s.answers, nil)
	require.NoError(s.t, err)
	require.NoError(s.t, answer.Body.Close())
	require.Equal(s.t, http.StatusNoContent, answer.StatusCode)
	return took
}

// untilInMap returns the seconds from calling say until the map changes. It pauses first, so that each signal finds
// the receiver asleep, and so that the agent does not take the signals for a flood.
func (s *signaller) untilInMap(say func() error) float64 {
	before, now := make([]byte, s.set.ValueSize()), make([]byte, s.set.ValueSize())
	require.NoError(s.t, s.set.Lookup(uint32(0), before))
	pause(2*time.Millisecond, time.Millisecond)

	start := time.Now()
	for err := say(); ; {
		err = errors.Join(err, s.set.Lookup(uint32(0), now))
		took := time.Since(start)
		if err != nil || took > e2e.WaitTimeout {
			s.t.Fatalf("the map has not changed after %v (error: %v)", took, err)
		}
		if !bytes.Equal(before, now) {
			return took.Seconds()
		}
		// The kernel may have woken the receiver on this same core.
		_, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0)
	}
}
