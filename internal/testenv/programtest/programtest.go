// Package programtest lets a test talk to another program, line by line.
package programtest

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// hangTimeout only keeps a broken test from hanging.
const hangTimeout = 2 * time.Minute

// Program is a running process. It is not safe for concurrent use.
type Program struct {
	// Output is what has been read so far, of both standard output and standard error.
	Output string

	t      testing.TB
	cmd    *exec.Cmd
	input  io.WriteCloser
	output *os.File
	lines  *bufio.Scanner
}

// Start starts a program. If that still runs when the test ends, it gets SIGTERM.
func Start(t testing.TB, command ...string) *Program {
	t.Helper()
	p := &Program{t: t, cmd: exec.CommandContext(t.Context(), command[0], command[1:]...)}
	p.cmd.Cancel, p.cmd.WaitDelay = func() error { return p.cmd.Process.Signal(syscall.SIGTERM) }, 10*time.Second
	var err error
	p.input, err = p.cmd.StdinPipe()
	require.NoError(t, err)
	output, err := p.cmd.StdoutPipe()
	require.NoError(t, err)
	p.cmd.Stderr, p.output, p.lines = p.cmd.Stdout, output.(*os.File), bufio.NewScanner(output)
	require.NoError(t, p.cmd.Start())
	t.Cleanup(func() { _ = p.cmd.Wait() })
	return p
}

// Send writes a line to the program's input.
func (p *Program) Send(line string) {
	p.t.Helper()
	_, err := io.WriteString(p.input, line+"\n")
	require.NoError(p.t, err)
}

// Expect reads on until it has seen each text, in order, and returns the rest of the last line.
func (p *Program) Expect(texts ...string) (rest string) {
	p.t.Helper()
	for _, text := range texts {
		for found := false; !found; {
			require.True(p.t, p.read(), "no %q in:\n%s", text, p.Output)
			_, rest, found = strings.Cut(p.lines.Text(), text)
		}
	}
	return rest
}

// Finish closes the program's input, and requires it to exit with that code.
func (p *Program) Finish(code int) {
	p.t.Helper()
	require.NoError(p.t, p.input.Close())
	for more := true; more; {
		more = p.read()
	}
	require.NoError(p.t, p.lines.Err(), p.Output)
	_ = p.cmd.Wait() // The code is checked next.
	require.Equal(p.t, code, p.cmd.ProcessState.ExitCode(), p.Output)
}

func (p *Program) read() bool {
	require.NoError(p.t, p.output.SetReadDeadline(time.Now().Add(hangTimeout)))
	if !p.lines.Scan() {
		return false
	}
	p.Output += p.lines.Text() + "\n"
	return true
}
