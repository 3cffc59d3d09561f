package dev

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const nobody = 65534

// TestMain doubles as local mode, run by a user who is not root.
func TestMain(m *testing.M) {
	text := os.Getenv("DEV_TEST_OPTIONS")
	if text == "" {
		// The tests mostly wait, so more of them can run at once than there are cores.
		if err := flag.Set("test.parallel", "16"); err != nil {
			panic(err)
		}
		os.Exit(m.Run())
	}
	var o Options
	if json.Unmarshal([]byte(text), &o) != nil || os.Geteuid() == 0 && syscall.Setuid(nobody) != nil {
		os.Exit(99)
	}
	o.Input, o.Stdout, o.Stderr = os.Stdin, os.Stdout, os.Stderr
	code, err := Run(o)
	if err != nil {
		fmt.Println(err)
		code = 1
	}
	os.Exit(code)
}

// home is a folder that the user who runs local mode can write.
func home(t *testing.T) string {
	dir, err := os.MkdirTemp("", "dev")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	require.NoError(t, os.Chmod(dir, 0o777))
	return dir
}

type run struct {
	t     *testing.T
	cmd   *exec.Cmd
	input io.WriteCloser
	lines *bufio.Scanner
	all   string
}

func start(t *testing.T, o Options) *run {
	if o.Readiness == "" {
		o.Readiness = "signal"
	}
	text, err := json.Marshal(o)
	require.NoError(t, err)
	self, err := os.Executable()
	require.NoError(t, err)
	r := &run{t: t, cmd: exec.Command(self)}
	r.cmd.Dir = home(t)
	r.cmd.Env = []string{"DEV_TEST_OPTIONS=" + string(text), "PATH=" + os.Getenv("PATH"), "TMPDIR=" + r.cmd.Dir, "GORACE=atexit_sleep_ms=0"}
	r.input, err = r.cmd.StdinPipe()
	require.NoError(t, err)
	output, err := r.cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, output.(*os.File).SetReadDeadline(time.Now().Add(90*time.Second)))
	r.cmd.Stderr, r.lines = r.cmd.Stdout, bufio.NewScanner(output)
	require.NoError(t, r.cmd.Start())
	t.Cleanup(func() {
		if r.cmd.ProcessState == nil {
			_ = r.cmd.Process.Signal(syscall.SIGINT)
			_ = r.cmd.Process.Signal(syscall.SIGTERM)
			_ = r.cmd.Wait()
		}
	})
	return r
}

func shell(script string) []string { return []string{"sh", "-c", `cd "$ZAROZ_DIR"; ` + script} }

func (r *run) send(lines ...string) {
	_, err := io.WriteString(r.input, strings.Join(lines, "\n")+"\n")
	require.NoError(r.t, err)
}

// expect reads on until it has seen each text, in order, and returns the rest of the last line.
func (r *run) expect(texts ...string) (rest string) {
	r.t.Helper()
	for _, text := range texts {
		for found := false; !found; {
			require.True(r.t, r.lines.Scan(), "no %q in:\n%s", text, r.all)
			r.all += r.lines.Text() + "\n"
			_, rest, found = strings.Cut(r.lines.Text(), text)
		}
	}
	return rest
}

// end waits until nobody holds the output any more, and returns the exit code.
func (r *run) end() int {
	r.t.Helper()
	for r.lines.Scan() {
		r.all += r.lines.Text() + "\n"
	}
	require.NoError(r.t, r.lines.Err(), r.all)
	_ = r.cmd.Wait() // the code says the same
	left, err := os.ReadDir(r.cmd.Dir)
	require.NoError(r.t, err)
	require.Empty(r.t, left, "the temporary directory is removed")
	return r.cmd.ProcessState.ExitCode()
}

func TestExamplesPlayEachMatchOnce(t *testing.T) {
	t.Parallel()
	for interpreter, example := range map[string]string{"node": "node/unit.mjs", "sh": "shell/unit.sh"} {
		t.Run(interpreter, func(t *testing.T) {
			t.Parallel()
			source, err := os.ReadFile("../../examples/" + example)
			require.NoError(t, err)
			program := filepath.Join(home(t), filepath.Base(example))
			require.NoError(t, os.WriteFile(program, source, 0o644))

			r := start(t, Options{Command: []string{interpreter, program}, UserData: `{"map": "lobby"}`})
			r.send(`allocate {"map": "harbor"}`)
			r.expect("out of the set: it has not said ready", "signal ready; in the set", "allocated as dev-1", `starts with {"map":"harbor"}`)
			r.send("relaese", "release", "allocate")
			r.expect("did you mean release?", "released", "allocated as dev-2", `starts with {"map":"lobby"}`)
			r.send("drain replace")
			require.NoError(t, r.input.Close())
			r.expect("drain replace; out of the set: it is draining", "leaving")
			require.Zero(t, r.end())
			require.Regexp(t, "(?s)signal idle.*allocated as dev-2", r.all) // before or after the release
			require.Equal(t, 2, strings.Count(r.all, "starts with"))
			require.Equal(t, 2, strings.Count(r.all, "is over"))
		})
	}
}

// This program never looks at a file unless its watch fires.
func TestScriptReachesAProgramThatOnlyWatches(t *testing.T) {
	t.Parallel()
	r := start(t, Options{Command: []string{"node", "-e", `
		const fs = require("fs");
		process.chdir(process.env.ZAROZ_DIR);
		fs.watch("allocation.json", () => console.log("called with", fs.readFileSync("allocation.json", "utf8")));
		fs.watch("state.json", () => process.exit(3));
		fs.writeFileSync("signals/ready", "");`}})
	r.send("allocate", "allocate 2", "release")
	r.expect("allocated as dev-1", "it is allocated", "released", "allocated as dev-2", `"generation":2`)
	r.send("drain stop")
	require.Equal(t, 3, r.end())
}

func TestEndOfInputLeavesTheProgramRunning(t *testing.T) {
	t.Parallel()
	r := start(t, Options{
		Readiness: "pod", Labels: []string{"a=1", "b=2"},
		Command: shell(`id -u; until grep -q '"c"' unit.json; do sleep 0.05; done; cat unit.json; exit 7`),
	})
	r.send("label a- c=3")
	require.NoError(t, r.input.Close())
	r.expect("started; in the set", `"labels":{"b":"2","c":"3"}`)
	require.Equal(t, 7, r.end())
	require.NotContains(t, r.all, "\n0\n", "it ran as root")
}

func TestShutdown(t *testing.T) {
	t.Parallel()
	for name, rest := range map[string]string{"and exit": "exit 5", "and stay": "sleep 1000"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := start(t, Options{Command: shell("echo > signals/shutdown; " + rest)})
			r.expect("signal shutdown; out of the set: it has shut down")
			require.Zero(t, r.end())
		})
	}
}

func TestSignalsReachTheProgram(t *testing.T) {
	t.Parallel()
	r := start(t, Options{Command: shell(`trap 'echo caught' INT; sleep 1000 & echo up; while :; do wait; done`)})
	r.expect("up")
	require.NoError(t, r.cmd.Process.Signal(syscall.SIGINT))
	r.expect("caught")
	require.NoError(t, r.cmd.Process.Signal(syscall.SIGINT))
	require.Equal(t, 128+9, r.end())
}

func TestChildrenEndWithTheProgram(t *testing.T) {
	t.Parallel()
	require.Zero(t, start(t, Options{Command: shell("sleep 1000 &")}).end())
}

// When the tests run as root, the program here is another user than local mode.
func TestServingOnly(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(home(t), "my unit")
	for range 2 {
		r := start(t, Options{Dir: dir, Typed: true})
		require.Equal(t, dir, r.expect("ZAROZ_DIR="))
		r.expect("type help")
		say := func(name, value string) {
			require.NoError(t, os.WriteFile(dir+"/signals/"+name, []byte(value), 0o644))
		}
		holds := func(name, want string) {
			// The main loop answers only once it has finished the change that it announced.
			r.send("help")
			r.expect("commands:")
			content, err := os.ReadFile(dir + "/" + name)
			require.NoError(t, err)
			require.Contains(t, string(content), want)
		}
		holds("state.json", "false")

		second := start(t, Options{Dir: dir})
		second.expect("another zaroz dev serves")
		require.Equal(t, 1, second.end())

		r.send("allocate 1", "label a=b", "release", "release", "allocate 2")
		r.expect("waits until the unit is free: it has not said ready", "labels", "withdrew", "release: the unit is not allocated")
		say("accepting", "false")
		r.expect("signal accepting=false")
		say("ready", "")
		r.expect("waits until the unit is free: it is not accepting")
		say("accepting", "ture")
		r.expect(`accepting takes true or false, not "ture"`)
		say("raedy", "")
		r.expect(`unknown signal "raedy": did you mean ready?`)
		say("accepting", "true")
		r.expect("signal accepting=true; in the set", "allocated as dev-1")
		holds("user-data.json", "2")

		r.send("drain stop", "drain replace", "allocate", "reset")
		r.expect("the first reason (stop) stands", "will never be free", "started; out of the set: it has not said ready")
		holds("allocation.json", "null")
		holds("unit.json", `"a":"b"`)
		r.send("drain destroy")
		r.expect("drain destroy")

		require.NoError(t, r.cmd.Process.Signal(syscall.SIGTERM))
		require.Zero(t, r.end())
		require.NotContains(t, r.all, "signal shutdown")
		say("shutdown", "") // too late, and not for the next run
	}
}

func TestBadOptionsStartNothing(t *testing.T) {
	t.Parallel()
	project := home(t)
	require.NoError(t, os.WriteFile(project+"/state.json", []byte("mine"), 0o666))
	for want, o := range map[string]Options{
		`--readiness: unknown readiness "singal": did you mean signal?`: {Readiness: "singal"},
		"--user-data: user data is not JSON":                            {UserData: "{map: 1}"},
		`--label: bad label "mode"`:                                     {Labels: []string{"mode"}},
		"holds other files":                                             {Dir: project},
		"not a directory":                                               {Dir: project + "/state.json"},
	} {
		o.Command = shell("echo ran")
		r := start(t, o)
		require.Equal(t, 1, r.end())
		require.Contains(t, r.all, want)
		require.Equal(t, 1, strings.Count(r.all, "\n"), strconv.Quote(r.all))
	}
	entries, err := os.ReadDir(project)
	require.NoError(t, err)
	require.Len(t, entries, 1)

	r := start(t, Options{Command: []string{"no-such-server"}})
	require.Equal(t, 1, r.end())
	require.Contains(t, r.all, `"no-such-server": executable file not found`)
}

func TestDrainEndsInSIGTERMAtItsDeadline(t *testing.T) {
	t.Parallel()
	const deadline = `curl -s --unix-socket signal.sock http://unit/deadline; `
	r := start(t, Options{Command: shell(`trap '` + deadline + `exit 7' TERM; ` + deadline + `echo >signals/ready; while :; do sleep 0.1; done`)})
	r.expect(`{"deadline":null}`, "signal ready")
	sent := time.Now()
	r.send("drain stop 2s")
	at, err := time.Parse(time.RFC3339+`"}`, r.expect("the drain has timed out", `{"deadline":"`))
	require.NoError(t, err)
	require.WithinRange(t, at, sent.Add(time.Second), time.Now())
	require.Equal(t, 7, r.end())
}
