package dev

import (
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"zaroz.dev/zaroz/unitdir"
)

// Run serves a unit's directory until the program ends, and returns its exit
// code: 0 if it said shutdown. Without a program it serves until interrupted.
// It passes the process's signals on to the program, and may leave a read of
// o.Input pending.
func Run(o Options) (code int, err error) {
	c := &console{out: o.Stderr}
	u, err := newUnit(o, c)
	if err != nil {
		return 0, err
	}
	interrupts := make(chan os.Signal, 2)
	signal.Notify(interrupts, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(interrupts, syscall.SIGHUP)
	}
	defer signal.Stop(interrupts)
	// Dying of a closed output would leave the program and the directory behind.
	brokenPipes := make(chan os.Signal, 1)
	signal.Notify(brokenPipes, syscall.SIGPIPE)
	defer signal.Stop(brokenPipes)

	path, release, err := claimDirectory(o.Dir)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, release()) }()
	u.path = path
	if u.watcher, err = unitdir.NewWatcher(slog.New(c)); err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, u.close(), u.watcher.Close()) }()
	if err := u.open(); err != nil {
		return 0, err
	}
	if o.Typed {
		c.printf("type help for the commands; Ctrl-C ends the run")
	}

	s := session{queue: queue{unit: u, scripted: !o.Typed}, interrupts: interrupts, lines: make(chan string)}
	if len(o.Command) > 0 {
		if s.program, err = startProgram(o, path); err != nil {
			return 0, err
		}
		s.exited, s.started = s.program.exited, time.Now()
	}
	done := make(chan struct{})
	defer close(done)
	go readCommands(o.Input, func(text string) bool {
		select {
		case s.lines <- text:
			return true
		case <-done:
			return false
		}
	})
	return s.loop(), nil
}
