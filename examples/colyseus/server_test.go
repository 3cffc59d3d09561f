//go:build full

package colyseus

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/internal/testenv/programtest"
)

// TestColyseus runs the server under `zaroz dev`. `make test-clients` installs what it needs.
func TestColyseus(t *testing.T) {
	zaroz := filepath.Join(t.TempDir(), "zaroz")
	out, err := exec.Command("go", "build", "-o", zaroz, "../../cmd/zaroz").CombinedOutput()
	require.NoError(t, err, "%s", out)
	start := func(t *testing.T, waitSeconds string) (dev *programtest.Program, address string) {
		t.Parallel()
		dev = programtest.Start(t, "env", "PORT=0", "MAX_ROOMS=2", "WAIT_SECONDS="+waitSeconds,
			zaroz, "dev", "--idle-action=release", "--idle-timeout=0s", "node", "server.mjs")
		address = "127.0.0.1:" + dev.Expect("listening on port ")
		dev.Expect("signal ready")
		return dev, address
	}
	join := func(t *testing.T, address, room string) *programtest.Program {
		player := programtest.Start(t, "node", "play.mjs", address, room)
		player.Expect("joined " + room)
		return player
	}

	t.Run("rooms come and go, and the last outlives the notice", func(t *testing.T) {
		dev, address := start(t, "600")
		dev.Send(`allocate {"rooms": ["red"]}`)
		dev.Expect("signal busy")
		dev.Send(`backfill if=accepting {"rooms": ["red", "blue"]}`)
		dev.Expect("signal accepting=false")
		red, blue := join(t, address, "red"), join(t, address, "blue")

		red.Finish(0)
		dev.Expect("signal accepting=true")
		dev.Send(`backfill if=accepting {"rooms": ["red", "blue", "green"]}`)
		dev.Expect("signal accepting=false")
		dev.Send("drain replace")
		dev.Expect("drain replace")
		blue.Send("still here")
		blue.Expect("said: still here")
		blue.Finish(0)
		dev.Expect("room blue is closed")
		join(t, address, "green").Finish(0) // It was empty all the while.

		dev.Finish(0)
		assert.Regexp(t, `(?s)room green is closed.*leaving: replace`, dev.Output)
		assert.Equal(t, 1, strings.Count(dev.Output, "room red is open"), "a closed room stays closed")
	})

	t.Run("a room that nobody joins frees the unit", func(t *testing.T) {
		dev, address := start(t, "0")
		for _, room := range []string{"red", "blue"} {
			dev.Send(`allocate {"rooms": ["a/b", 7, "` + room + `"]}`)
			dev.Expect(`ignoring the room "a/b"`, "ignoring the room 7", "room "+room+" is closed", "released")
		}
		late := programtest.Start(t, "node", "play.mjs", address, "red")
		late.Expect(`room "red" not found`)
		late.Finish(1)
	})
}
