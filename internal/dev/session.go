package dev

import (
	"os"
	"syscall"
	"time"

	"zaroz.dev/zaroz/internal/notify"
)

const (
	// shutdownGrace is how long a program that has said shutdown may take to end
	// by itself, and killGrace how long after SIGTERM, as in a pod.
	shutdownGrace = time.Second
	killGrace     = 30 * time.Second
	// maxQueued commands are read ahead.
	maxQueued = 1000
)

// session is the state of one run.
type session struct {
	queue
	program    *os.Process // nil if the directory is only served
	exited     chan int
	interrupts <-chan os.Signal
	lines      chan string

	interrupted     bool
	terminate, kill <-chan time.Time // set once the program has said shutdown, or its drain has timed out
}

func (s *session) loop() int {
	for {
		var due <-chan time.Time
		// A match that ends may let a command run, and a command may start a match's time.
		s.unit.checkMatch()
		if wait := notify.Soonest(s.advance(), s.unit.matchWait()); wait > 0 {
			due = time.After(wait)
		}
		lines := s.lines
		if len(s.commands) >= maxQueued {
			lines = nil
		}
		select {
		case <-due:
		case text := <-lines:
			s.add(text)
		case <-s.unit.changed:
			if s.unit.state().Shutdown {
				s.terminateAfter(shutdownGrace)
			}
		case <-s.unit.timedOut:
			s.unit.console.printf("the drain has timed out, which means SIGTERM")
			s.terminateAfter(0)
		case <-s.terminate:
			signalProgram(s.program, syscall.SIGTERM)
		case <-s.kill:
			signalProgram(s.program, syscall.SIGKILL)
		case interrupt := <-s.interrupts:
			if s.program == nil {
				return 0
			}
			s.forward(interrupt.(syscall.Signal))
		case code := <-s.exited:
			return s.finish(code)
		}
	}
}

func (s *session) terminateAfter(delay time.Duration) {
	if s.program != nil && s.terminate == nil {
		s.terminate, s.kill = time.After(delay), time.After(delay+killGrace)
	}
}

func (s *session) forward(interrupt syscall.Signal) {
	if s.interrupted {
		signalProgram(s.program, syscall.SIGKILL)
		return
	}
	s.interrupted = true
	signalProgram(s.program, interrupt)
	s.unit.console.printf("passed the signal on to the program; another one kills it")
}

func (s *session) finish(code int) int {
	s.unit.dir.Flush()
	if len(s.commands) > 0 {
		s.unit.console.printf("commands that never ran: %d, from %s on", len(s.commands), s.commands[0].verb)
	}
	if s.unit.state().Shutdown {
		s.unit.console.printf("the program has ended after shutdown, which counts as exit code 0")
		s.unit.printEnd(0, false)
		return 0
	}
	s.unit.console.printf("the program exited with code %d", code)
	s.unit.printEnd(code, s.terminate != nil)
	return code
}
