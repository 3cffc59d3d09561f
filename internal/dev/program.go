package dev

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// startProgram runs the user's command, and sends its exit code to exited.
func startProgram(o Options, dir string, exited chan<- int) (*os.Process, error) {
	cmd := exec.Command(o.Command[0], o.Command[1:]...)
	cmd.Env = append(os.Environ(), "ZAROZ_DIR="+dir)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = o.Stdout, o.Stderr, ownGroup()
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start the program: %w", err)
	}
	go func() {
		_ = cmd.Wait() // only the exit code matters
		// As in a container, whatever the program started ends with it.
		signalProgram(cmd.Process, syscall.SIGKILL)
		exited <- exitCode(cmd.ProcessState)
	}()
	return cmd.Process, nil
}

// exitCode follows the shell's habit for a process that a signal ended.
func exitCode(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
