//go:build full

package unitdir

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// A user namespace gives neither a second user nor device nodes, so this file needs real root.
func init() {
	programUser = &syscall.Credential{Uid: 65534, Gid: 65534}
	swaps["device"] = func(path, _ string) error {
		return unix.Mknod(path, unix.S_IFCHR|0o666, int(unix.Mkdev(1, 5))) // like /dev/zero
	}
}

func TestAnotherUserCanOnlyWriteSignals(t *testing.T) {
	u := newUnitIn(t, nativeWatcher(t), tmpfs(t))
	u.shell("ls /zaroz/signals; cat /zaroz/*.json; test ! -w /zaroz/unit.json; test ! -w /zaroz/.; test ! -r /zaroz/../spent")
}

// Not parallel: the umask belongs to the whole process.
func TestAgentsUmaskDoesNotLockOutTheProgram(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	u := newUnit(t, nativeWatcher(t))
	u.shell("cat /zaroz/*.json; echo > /zaroz/signals/ready; " + curl + "-X POST http://unit/idle")
	require.Equal(t, Signals{Ready: true, Activity: Idle}, withoutTimes(u.Signals()))
}
