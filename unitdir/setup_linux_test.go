package unitdir

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// tmpfs is a file system like the one that the agent gives a unit.
func tmpfs(t testing.TB) string {
	dir := scratch(t)
	options := fmt.Sprintf("nr_blocks=%d,nr_inodes=%d,mode=755", MinPages, MinInodes)
	require.NoError(t, unix.Mount("unit", dir, "tmpfs", unix.MS_NODEV, options))
	t.Cleanup(func() { require.NoError(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	return dir
}

// becomeRoot runs the tests again as root of a new user namespace, where they can mount a tmpfs.
// It returns only if this process is root already.
func becomeRoot() {
	if os.Geteuid() == 0 {
		return
	}
	tests := exec.Command(os.Args[0], os.Args[1:]...)
	tests.Stdout, tests.Stderr = os.Stdout, os.Stderr
	tests.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
	if err := tests.Run(); tests.ProcessState == nil {
		log.Fatalf("these tests need root or unprivileged user namespaces: %v", err)
	}
	os.Exit(tests.ProcessState.ExitCode())
}
