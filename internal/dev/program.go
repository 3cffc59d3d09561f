package dev

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// program is the process under test.
type program struct {
	process *os.Process
	exited  chan int // gives its exit code
}

func startProgram(o Options, dir string) (*program, error) {
	cmd := exec.Command(o.Command[0], o.Command[1:]...)
	cmd.Env = append(os.Environ(), "ZAROZ_DIR="+dir)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = o.Stdout, o.Stderr, ownGroup()
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start the program: %w", err)
	}
	p := &program{process: cmd.Process, exited: make(chan int, 1)}
	go func() {
		_ = cmd.Wait() // the exit code says the same
		// As in a container, whatever the program started ends with it.
		p.signal(syscall.SIGKILL)
		p.exited <- exitCode(cmd.ProcessState)
	}()
	return p, nil
}

// exitCode follows the shell's habit for a process that a signal ended.
func exitCode(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
