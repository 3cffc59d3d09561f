package mounts

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
	"k8s.io/apimachinery/pkg/types"

	"zaroz.dev/zaroz/unitdir"
)

// isolate moves the test's goroutine into a mount namespace of its own, which ends with it.
func isolate(t *testing.T) {
	runtime.LockOSThread()
	require.NoError(t, unix.Unshare(unix.CLONE_NEWNS), "this test needs root")
	require.NoError(t, unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
}

func countMounts(t *testing.T, under string) int {
	table, err := os.ReadFile("/proc/thread-self/mountinfo")
	require.NoError(t, err)
	return strings.Count(string(table), " "+under+"/")
}

func TestMounts(t *testing.T) {
	// host and dir are peers, as the node's folder and the agent's view of it are.
	host, dir := t.TempDir(), t.TempDir()
	isolate(t)
	require.NoError(t, unix.Mount("run", host, "tmpfs", 0, ""))
	require.NoError(t, unix.Mount("", host, "", unix.MS_SHARED, ""))
	require.NoError(t, unix.Mount(host, dir, "", unix.MS_BIND, ""))
	t.Cleanup(func() {
		require.NoError(t, unix.Unmount(dir, unix.MNT_DETACH))
		require.NoError(t, unix.Unmount(host, unix.MNT_DETACH))
	})
	m, subPath := Root(dir), filepath.Join(host, "units/u1/zaroz")

	require.NoError(t, m.Prepare())
	require.NoError(t, m.Create("u1"))
	require.ErrorIs(t, os.MkdirAll(subPath, 0o755), unix.EROFS, "the kubelet must not get ahead of the agent")
	require.False(t, m.Published("u1"))

	require.NoError(t, os.Mkdir(filepath.Join(m.Home("u1"), "zaroz"), 0o755))
	for range 3 {
		require.NoError(t, m.Prepare())
		require.NoError(t, m.Create("u1"))
		require.NoError(t, m.Publish("u1"))
		require.Equal(t, 3, countMounts(t, host), "restarts must not stack mounts")
	}
	require.True(t, m.Published("u1"))
	require.NoError(t, os.WriteFile(filepath.Join(subPath, "small"), nil, 0o644))
	require.ErrorIs(t, os.WriteFile(filepath.Join(subPath, "huge"), make([]byte, unitdir.MinPages*os.Getpagesize()+1), 0o644), unix.ENOSPC)
	var uids []types.UID
	keepAll := func(uid types.UID) bool { uids = append(uids, uid); return true }
	require.NoError(t, m.Prune(keepAll))
	require.Contains(t, uids, types.UID("u1"))
	require.True(t, m.Published("u1"))

	for range 2 {
		require.NoError(t, m.Remove("u1"))
	}
	require.Equal(t, 1, countMounts(t, host))
	uids = nil
	require.NoError(t, m.Prune(keepAll))
	require.Empty(t, uids)
}

func TestTmpfsOfAnEarlierAgentGetsMoreInodes(t *testing.T) {
	m := Root(t.TempDir())
	isolate(t)
	home := m.Home("u1")
	require.NoError(t, os.MkdirAll(home, 0o755))
	require.NoError(t, unix.Mount("zaroz", home, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "size=4194304,nr_inodes=512,mode=755"))
	t.Cleanup(func() { require.NoError(t, m.Remove("u1")) })
	require.NoError(t, os.WriteFile(filepath.Join(home, "kept"), nil, 0o644))

	require.NoError(t, m.Create("u1"))
	var fs unix.Statfs_t
	require.NoError(t, unix.Statfs(home, &fs))
	require.EqualValues(t, unitdir.MinInodes, fs.Files)
	require.EqualValues(t, unitdir.MinPages, fs.Blocks)
	require.NotZero(t, fs.Flags&unix.ST_NODEV)
	require.FileExists(t, filepath.Join(home, "kept"))
}

func TestMissingHostFeaturesComeWithARemedy(t *testing.T) {
	require.ErrorContains(t, CheckHost(t.TempDir()), "mountPropagation: Bidirectional")
	_, err := CgroupRoot(t.TempDir())
	require.ErrorContains(t, err, "--socket-hooks=false")
}
