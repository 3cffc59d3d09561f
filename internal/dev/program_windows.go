package dev

import (
	"os"
	"syscall"
)

func ownGroup() *syscall.SysProcAttr { return nil }

// signalProgram ends the program, if it is still there. Windows has no gentler way
// except Ctrl-C, which the console has already sent to the program.
func signalProgram(p *os.Process, s syscall.Signal) {
	if s != syscall.SIGINT {
		_ = p.Kill()
	}
}
