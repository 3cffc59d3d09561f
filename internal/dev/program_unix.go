//go:build unix

package dev

import (
	"os"
	"syscall"
)

// ownGroup keeps Ctrl-C from reaching the program twice, directly and through us.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// signalProgram reaches the program and its children, if any are left.
func signalProgram(p *os.Process, s syscall.Signal) { _ = syscall.Kill(-p.Pid, s) }
