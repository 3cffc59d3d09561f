package main

import (
	"context"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// TestDevInstalled runs a copy of the binary outside the checkout, as a user who is not root.
func TestDevInstalled(t *testing.T) {
	if os.Getenv("DEV_TEST_MAIN") != "" {
		os.Args = append([]string{"zaroz"}, flag.Args()...)
		main()
		return
	}
	dir, err := os.MkdirTemp("", "installed")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	require.NoError(t, os.Chmod(dir, 0o777))
	for from, to := range map[string]string{"/proc/self/exe": "zaroz", "../../examples/node/unit.mjs": "unit.mjs"} {
		content, err := os.ReadFile(from)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, to), content, 0o755))
	}
	dev := func(input string, args ...string) (string, int) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		cmd := exec.CommandContext(ctx, "./zaroz", append([]string{"-test.run=^TestDevInstalled$", "dev"}, args...)...)
		cmd.Dir, cmd.Stdin, cmd.WaitDelay = dir, strings.NewReader(input), time.Second
		cmd.Env = []string{"DEV_TEST_MAIN=1", "PATH=" + os.Getenv("PATH"), "TMPDIR=" + dir, "GORACE=atexit_sleep_ms=0"}
		if os.Geteuid() == 0 {
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		}
		out, err := cmd.CombinedOutput()
		require.NotNil(t, cmd.ProcessState, "%v", err)
		return string(out), cmd.ProcessState.ExitCode()
	}

	out, code := dev("allocate {\"map\": \"harbor\"}\ndrain stop\n", "--", "node", "unit.mjs")
	require.Zero(t, code, out)
	require.Regexp(t, `(?s)signal ready; in the set.*match dev-1 starts with {"map":"harbor"}.*is over.*leaving: stop`, out)

	out, code = dev("", "--dir", "unit", "-l", "a=b", "--user-data", "[1, 2]", "sh", "-c", "cat unit/u*.json; exit 4")
	require.Equal(t, 4, code, out)
	require.Regexp(t, `(?s)"labels":{"a":"b"}.*\[1,2\]`, out)

	out, code = dev("", "--userdata", "1")
	require.Equal(t, 1, code)
	require.Equal(t, "zaroz: unknown flag: --userdata: did you mean --user-data?\n", out)
}
