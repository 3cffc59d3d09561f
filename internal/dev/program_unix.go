//go:build unix

package dev

import "syscall"

// ownGroup keeps Ctrl-C from reaching the program twice, directly and through us.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// signal reaches the program and its children, if any are left.
func (p *program) signal(s syscall.Signal) { _ = syscall.Kill(-p.process.Pid, s) }
