//go:build full

package unitdir

import (
	"math"
	"os"
	"os/exec"
	"runtime"
	"strconv"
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

// The limits are those of a new user namespace, so that the machine's root keeps its instances.
func TestWatcherStartsWhenRootHasUsedUpInotify(t *testing.T) {
	if os.Getenv("UNITDIR_TEST_ALONE") == "" {
		everybody := []syscall.SysProcIDMap{{Size: math.MaxInt32}}
		test := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		test.Env = append(os.Environ(), "UNITDIR_TEST_ALONE=1")
		test.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWUSER, UidMappings: everybody, GidMappings: everybody}
		output, err := test.CombinedOutput()
		require.NoError(t, err, "%s", output)
		require.Contains(t, string(output), "--- PASS: "+t.Name())
		return
	}
	const limit = 8
	for _, name := range []string{"max_inotify_instances", "max_inotify_watches"} {
		require.NoError(t, os.WriteFile("/proc/sys/user/"+name, []byte(strconv.Itoa(limit)), 0o644))
	}
	for range limit {
		shim, err := unix.InotifyInit1(unix.IN_CLOEXEC)
		require.NoError(t, err)
		_, err = unix.InotifyAddWatch(shim, "/", unix.IN_DELETE_SELF)
		require.NoError(t, err)
	}
	_, err := unix.InotifyInit1(unix.IN_CLOEXEC)
	require.ErrorIs(t, err, unix.EMFILE)

	runtime.LockOSThread()
	u := newUnit(t, nativeWatcher(t))
	require.Zero(t, unix.Geteuid(), "the thread is root again")
	u.write(ready, "")
	u.await(Signals{Ready: true})
}
