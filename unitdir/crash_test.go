package unitdir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func readCheckpoint(root string) (s Signals, err error) {
	text, err := os.ReadFile(root + "/checkpoint")
	if err == nil {
		err = json.Unmarshal(text, &s)
	}
	return s, ignoreMissing(err)
}

// runAgent is the process that TestKilledAgent kills. It serves until its input ends.
func runAgent(root string) {
	check := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	state, err := readCheckpoint(root)
	check(err)
	w, err := NewWatcher(nil)
	check(err)
	_, err = w.Open(Config{Root: root, Signals: func() Signals { return state }, Apply: func(s Signals) error {
		state = s
		text, err := json.Marshal(s)
		// The pauses widen the windows on both sides of the moment of durability.
		time.Sleep(200 * time.Microsecond)
		defer time.Sleep(200 * time.Microsecond)
		return errors.Join(err, os.WriteFile(root+"/next", text, 0o600), os.Rename(root+"/next", root+"/checkpoint"))
	}})
	check(err)
	fmt.Println()
	_, err = io.Copy(io.Discard, os.Stdin)
	check(err)
	os.Exit(0)
}

func TestKilledAgent(t *testing.T) {
	if delegated(t) {
		return
	}
	u, random := program(t, tmpfs(t)), rand.New(rand.NewPCG(3, 4))
	var want Signals
	for round := range rounds(25, 150) {
		agent := exec.Command(os.Args[0])
		agent.Env, agent.Stderr = append(os.Environ(), "UNITDIR_TEST_AGENT="+u.base), os.Stderr
		_, err := agent.StdinPipe()
		require.NoError(t, err)
		started, err := agent.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, agent.Start())
		_, err = started.Read(make([]byte, 1))
		require.NoError(t, err)

		got, err := readCheckpoint(u.base)
		require.NoError(t, err)
		require.Equal(t, want, Signals{Full: got.Full, Activity: got.Activity}, "round %d", round)

		time.AfterFunc(time.Duration(random.IntN(8000))*time.Microsecond, func() { _ = agent.Process.Kill() })
		say := func(name, value string) {
			if random.IntN(2) == 0 || u.try(http.MethodPost, "/"+name, value).status != http.StatusNoContent {
				u.write(name, value)
			}
		}
		for range 1 + random.IntN(4) {
			want.Full = !want.Full
			say(accepting, strconv.FormatBool(!want.Full))
			// With no agent listening, idle and busy are ordered by the kernel's clock.
			if random.IntN(2) == 0 {
				clockTick(t)
				want.Activity = []Activity{Idle, Busy}[random.IntN(2)]
				say(string(want.Activity), "")
			}
		}
		require.Error(t, agent.Wait())
	}
}
