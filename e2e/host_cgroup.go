//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// A socket is subject to the BPF hooks of the cgroup in which it was created, whichever process uses it later. So a
// copy of the test binary runs in the node's cgroup, creates sockets on request and passes them to the test.

const socketServerEnv = "ZAROZ_E2E_SOCKETS_IN"

// ServeSocketsIfAsked serves sockets for ever if this process is such a copy, and otherwise returns at once. TestMain
// calls it first.
func ServeSocketsIfAsked() {
	path := os.Getenv(socketServerEnv)
	if path == "" {
		return
	}
	for request := make([]byte, 2); ; {
		if _, err := os.Stdin.Read(request); err != nil {
			os.Exit(0)
		}
		fd, err := socketIn(path, int(request[0]), int(request[1]))
		if err == nil {
			err = unix.Sendmsg(0, []byte{0}, unix.UnixRights(fd), nil, 0)
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, "serve sockets:", err)
			os.Exit(1)
		}
		_ = unix.Close(fd)
	}
}

func hostInCgroup(t testing.TB, netnsPath, cgroupPath string) Host {
	t.Helper()
	cgroup, err := os.Open(cgroupPath)
	require.NoError(t, err)
	defer cgroup.Close()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	require.NoError(t, err)
	ours, theirs := os.NewFile(uintptr(pair[0]), "sockets"), os.NewFile(uintptr(pair[1]), "sockets")
	defer theirs.Close()

	server := exec.Command("/proc/self/exe")
	server.Env = []string{socketServerEnv + "=" + netnsPath}
	server.Stdin, server.Stderr = theirs, os.Stderr
	server.SysProcAttr = &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(cgroup.Fd())}
	require.NoError(t, server.Start())
	t.Cleanup(func() {
		_ = ours.Close()
		_ = server.Wait() // It is killed if its node is.
	})

	var mu sync.Mutex
	return Host{inside: true, socket: func(family, kind int) (int, error) {
		mu.Lock()
		defer mu.Unlock()
		if _, err := ours.Write([]byte{byte(family), byte(kind)}); err != nil {
			return 0, fmt.Errorf("ask for a socket: %w", err)
		}
		return receiveFD(ours)
	}}
}

func receiveFD(from *os.File) (int, error) {
	control := make([]byte, unix.CmsgSpace(4))
	_, n, _, _, err := unix.Recvmsg(int(from.Fd()), make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
	if err != nil {
		return 0, fmt.Errorf("receive a socket: %w", err)
	}
	messages, err := unix.ParseSocketControlMessage(control[:n])
	if err != nil || len(messages) != 1 {
		return 0, fmt.Errorf("receive a socket: %w", unix.EBADMSG)
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return 0, fmt.Errorf("receive a socket: %w", err)
	}
	return fds[0], nil
}
