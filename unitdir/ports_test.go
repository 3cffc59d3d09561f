package unitdir

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func withPorts(ports map[string]int) func(*View) {
	return func(v *View) {
		v.Unit.PublicEndpoints = nil
		for name, port := range ports {
			v.Unit.PublicEndpoints = append(v.Unit.PublicEndpoints, Endpoint{name, "UDP", "203.0.113.7", port})
		}
	}
}

func (u *unit) portFiles() map[string]string {
	files := map[string]string{}
	entries, _ := os.ReadDir(u.path(portsName))
	for _, e := range entries {
		content, _ := os.ReadFile(u.path(portsName + "/" + e.Name()))
		files[e.Name()] = string(content)
	}
	return files
}

func TestPortFilesFollowTheView(t *testing.T) {
	eachWatcher(t, func(t *testing.T, w *Watcher) {
		u := newUnit(t, w)
		require.NoDirExists(t, u.path(portsName))
		u.changeView(withPorts(map[string]int{"game": 20000, "game-2": 20001}))
		require.Equal(t, map[string]string{"game": "20000\n", "game-2": "20001\n"}, u.portFiles())

		before, err := os.Open(u.path("ports/game"))
		require.NoError(t, err)
		defer before.Close()
		opened, err := before.Stat()
		require.NoError(t, err)
		u.restart()
		now, err := os.Stat(u.path("ports/game"))
		require.NoError(t, err)
		require.True(t, os.SameFile(opened, now), "a new agent leaves the file alone")
		require.EqualValues(t, 0o644, now.Mode())

		for port := range 30 {
			u.changeView(withPorts(map[string]int{"game": 21000 + port}))
			require.Equal(t, map[string]string{"game": strconv.Itoa(21000+port) + "\n"}, u.portFiles())
		}
		old := make([]byte, 6)
		_, err = before.Read(old)
		require.NoError(t, err)
		require.Equal(t, "20000\n", string(old), "a file is replaced, and not rewritten")
		versions := func() []string {
			names, err := filepath.Glob(filepath.Join(u.base, "versions", portPrefix+"*"))
			require.NoError(t, err)
			return names
		}
		require.LessOrEqual(t, len(versions()), recentPortVersions+3*keptVersions)

		u.stop()
		withPorts(nil)(&u.view)
		u.start()
		require.NoDirExists(t, u.path(portsName))
		require.Empty(t, versions())
		require.ErrorContains(t, u.SetView(View{Unit: Unit{PublicEndpoints: []Endpoint{{Name: "../state.json"}}}}), "cannot be named")
	})
}

func TestPortFilesAreRepaired(t *testing.T) {
	eachWatcher(t, func(t *testing.T, w *Watcher) {
		u := newUnit(t, w)
		u.changeView(withPorts(map[string]int{"game": 20000}))
		folder, file := u.path(portsName), u.path("ports/game")
		for _, damage := range []func() error{
			func() error { return os.Remove(file) },
			func() error { return os.Rename(file, file+"-old") },
			func() error { return os.Rename(folder, folder+"-old") },
			func() error { return os.Remove(file) },
			func() error {
				defer u.stall()()
				require.NoError(t, os.RemoveAll(folder))
				return os.Symlink("../versions", folder)
			},
		} {
			u.awaitIdle()
			require.NoError(t, damage())
			eventually(t, "ports/ is back", func() bool {
				files := u.portFiles()
				return len(files) == 1 && files["game"] == "20000\n"
			})
		}
		require.FileExists(t, filepath.Join(u.base, "versions", readyMarker), "the repair has not followed the link")
	})
}
