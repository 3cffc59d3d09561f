package dev

import "syscall"

func ownGroup() *syscall.SysProcAttr { return nil }

// signal ends the program, if it is still there. Windows has no gentler way,
// but for Ctrl-C, which the console has given to the program already.
func (p *program) signal(s syscall.Signal) {
	if s != syscall.SIGINT {
		_ = p.process.Kill()
	}
}
