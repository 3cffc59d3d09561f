package unitdir

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"zaroz.dev/zaroz/internal/userdata"
)

// swaps puts something at path that is not what belongs there. outside is a
// folder, with a file named like a signal, that the agent must leave alone.
var swaps = map[string]func(path, outside string) error{
	"symlink to a file":   func(path, outside string) error { return os.Symlink(outside+"/accepting", path) },
	"symlink to a folder": func(path, outside string) error { return os.Symlink(outside, path) },
	"symlink to spent":    func(path, _ string) error { return os.Symlink("../spent", path) },
	"fifo":                func(path, _ string) error { return unix.Mkfifo(path, 0o666) },
	"folder": func(path, outside string) error {
		return errors.Join(os.Mkdir(path, 0o700), os.Symlink(outside, path+"/ready"))
	},
	"huge file": func(path, _ string) error {
		return errors.Join(os.WriteFile(path, nil, 0o666), os.Truncate(path, 1<<32))
	},
}

// swap prepares the thing aside, so that the agent's repairs cannot get in the test's way.
func (u *unit) swap(path string, with func(path, outside string) error, outside string) {
	staged := u.base + "/swap"
	require.NoError(u.t, with(staged, outside))
	err := unix.Renameat2(unix.AT_FDCWD, staged, unix.AT_FDCWD, path, unix.RENAME_EXCHANGE)
	if errors.Is(err, unix.ENOENT) {
		err = os.Rename(staged, path)
	}
	require.NoError(u.t, errors.Join(err, os.RemoveAll(staged)))
}

func TestSwappedEntries(t *testing.T) {
	eachWatcher(t, func(t *testing.T, w *Watcher) {
		for kind, with := range swaps {
			t.Run(kind, func(t *testing.T) {
				outside := scratch(t)
				require.NoError(t, os.WriteFile(outside+"/accepting", []byte("false"), 0o600))
				before, err := os.Stat(outside + "/accepting")
				require.NoError(t, err)
				u := newUnit(t, w)

				u.swap(u.signalPath(accepting), with, outside)
				u.awaitLog("ignored a signal file")
				for _, whileAway := range []bool{false, true} {
					u.awaitIdle()
					if whileAway {
						u.stop()
					}
					for _, name := range append([]string{signalsName, socketName}, fileNames...) {
						u.swap(u.path(name), with, outside)
					}
					if whileAway {
						u.start()
					}
					u.Flush()
					u.changeView(allocate(1, strconv.FormatBool(whileAway)))
					require.Equal(t, strconv.FormatBool(whileAway)+"\n", u.read(userDataFile))
					eventually(t, "the repair", func() bool {
						info, err := os.Lstat(u.signalPath(""))
						return err == nil && info.Mode() == os.ModeDir|0o777 && u.try("POST", "/idle", "").status == 204
					})
					u.write(busy, "")
					u.await(Signals{Activity: Busy, SaidBusy: true})
				}
				require.JSONEq(t, `{"draining":false}`, u.read(stateFile))

				after, err := os.Stat(outside + "/accepting")
				require.NoError(t, err)
				require.Equal(t, before.Sys(), after.Sys(), "the file outside was read or changed")
				entries, err := os.ReadDir(outside)
				require.NoError(t, err)
				require.Len(t, entries, 1)
			})
		}
	})
}

func TestEmptiedFolderComesBack(t *testing.T) {
	eachWatcher(t, func(t *testing.T, w *Watcher) {
		u := newUnit(t, w)
		u.awaitIdle()
		for _, name := range append([]string{socketName, signalsName}, fileNames...) {
			require.NoError(t, os.Remove(u.path(name)))
		}
		eventually(t, "the repair", func() bool {
			entries, _ := os.ReadDir(u.path(""))
			return len(entries) == 6
		})
		u.awaitIdle()
		u.write(ready, "")
		u.await(Signals{Ready: true})
		u.send(idle, "")
		require.Equal(t, "null\n", u.read(allocationFile))
	})
}

// fill uses up all bytes and inodes. With hide, the files are unlinked and held
// open, which leaves the agent nothing to delete.
func (u *unit) fill(hide bool) {
	for i := 0; ; i++ {
		f, err := os.Create(u.signalPath(fmt.Sprintf(".fill%d", i)))
		if err != nil {
			require.ErrorIs(u.t, err, unix.ENOSPC)
			return
		}
		if i == 0 {
			_, err = f.Write(make([]byte, MinPages*os.Getpagesize()))
			require.ErrorIs(u.t, err, unix.ENOSPC)
		}
		if hide {
			require.NoError(u.t, os.Remove(f.Name()))
			u.t.Cleanup(func() { require.NoError(u.t, f.Close()) })
		} else {
			require.NoError(u.t, f.Close())
		}
	}
}

var largestUserData = `"` + strings.Repeat("x", userdata.MaxSize-2) + `"`

func TestFullFileSystem(t *testing.T) {
	t.Parallel()
	u := newUnitIn(t, nativeWatcher(t), tmpfs(t))
	u.fill(false)
	u.send(accepting, "false")
	u.changeView(allocate(1, largestUserData))
	require.Equal(t, largestUserData+"\n", u.read(userDataFile))
}

func TestFullFileSystemWithNothingToDelete(t *testing.T) {
	t.Parallel()
	u := newUnitIn(t, nativeWatcher(t), tmpfs(t))
	u.fill(true)
	u.restart()
	u.send(accepting, "false")

	allocate(1, largestUserData)(&u.view)
	drain(&u.view)
	err := u.SetView(u.view)
	if reserveFiles*os.Getpagesize() > len(largestUserData) {
		require.NoError(t, err, "with such large pages the reserve has room for everything")
		return
	}
	require.ErrorIs(t, err, unix.ENOSPC)
	require.Equal(t, "null\n", u.read(allocationFile), "no allocation without its user data")
	require.Contains(t, u.read(stateFile), "replace")
	require.Contains(t, u.call("GET", "/allocation", "").body, "match")

	u.changeView(allocate(1, `"small"`))
	require.Contains(t, u.read(allocationFile), "match")
}

func TestHistoryLeavesTheProgramHalfTheSpace(t *testing.T) {
	t.Parallel()
	u := newUnitIn(t, nativeWatcher(t), tmpfs(t))
	for i := range 3 * filledVersions {
		u.changeView(func(v *View) {
			allocate(int64(i), fmt.Sprintf(`"%0*d"`, userdata.MaxSize-2, i))(v)
			v.Unit.Labels, v.Drain = map[string]string{"n": strconv.Itoa(i)}, strconv.Itoa(i)
		})
	}
	var fs unix.Statfs_t
	require.NoError(t, unix.Statfs(u.base, &fs))
	require.Greater(t, fs.Bfree, fs.Blocks/2)
}

func TestOpenWriterIsWaitedFor(t *testing.T) {
	t.Parallel()
	u := newUnit(t, nativeWatcher(t))
	f, err := os.Create(u.signalPath(accepting))
	require.NoError(t, err)
	_, err = f.WriteString("fal")
	require.NoError(t, err)
	eventually(t, "a repair to meet the file", func() bool {
		_, err := os.Stat(f.Name())
		return err != nil
	})
	u.send(ready, "")
	_, err = f.WriteString("se")
	require.NoError(t, errors.Join(err, f.Close()))
	u.await(Signals{Ready: true, Full: true})
	require.Empty(t, u.logged.String())
}

func TestProgramsLeaseStallsNothing(t *testing.T) {
	t.Parallel()
	u := newUnit(t, nativeWatcher(t))
	u.stop()
	f, err := os.Create(u.signalPath(shutdown))
	require.NoError(t, err)
	_, err = unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_WRLCK)
	require.NoError(t, err)
	start := time.Now()
	u.start()
	u.send(ready, "")
	require.Less(t, time.Since(start), patience, "the agent waited until the kernel broke the lease")
	require.NoError(t, f.Close())
	u.await(Signals{Ready: true, Shutdown: true})
}
