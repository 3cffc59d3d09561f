package dev

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"zaroz.dev/zaroz/unitdir"
)

// Run serves a unit's directory until the program ends, and returns its exit
// code: 0 if it said shutdown. Without a program it serves until interrupted.
// It forwards the process's signals to the program. The process should exit
// afterwards, since the goroutine that reads o.Input may be left waiting.
func Run(o Options) (code int, err error) {
	c := &console{out: o.Stderr}
	u, err := newUnit(o, c)
	if err != nil {
		return 0, err
	}
	endpoints, closePorts, err := openPorts(o, c)
	if err != nil {
		return 0, err
	}
	defer closePorts()
	u.view.Unit.PublicEndpoints = endpoints
	interrupts := make(chan os.Signal, 2)
	signal.Notify(interrupts, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(interrupts, syscall.SIGHUP)
	}
	defer signal.Stop(interrupts)
	// SIGPIPE from a closed output would kill us, and leave the program and the directory behind.
	brokenPipes := make(chan os.Signal, 1)
	signal.Notify(brokenPipes, syscall.SIGPIPE)
	defer signal.Stop(brokenPipes)

	path, release, err := claimDirectory(o.Dir)
	if err != nil && o.Dir != "" {
		return 0, fmt.Errorf("--dir: %w", err)
	} else if err != nil {
		return 0, fmt.Errorf("make the unit's directory: %w", err)
	}
	defer func() { err = errors.Join(err, release()) }()
	u.path = path
	if u.watcher, err = unitdir.NewWatcher(slog.New(c)); err != nil {
		return 0, err
	}
	defer func() {
		if u.dir != nil {
			err = errors.Join(err, u.dir.Close())
		}
		err = errors.Join(err, u.watcher.Close())
	}()
	if err := u.open(); err != nil {
		return 0, err
	}
	if o.Typed {
		c.printf("type help for the commands; Ctrl-C ends the run")
	}

	s := session{queue: queue{unit: u, scripted: !o.Typed}, interrupts: interrupts, lines: make(chan string), exited: make(chan int, 1)}
	if len(o.Command) > 0 {
		if s.program, err = startProgram(o, path, s.exited); err != nil {
			return 0, err
		}
		s.started = time.Now()
	}
	go readCommands(o.Input, func(text string) { s.lines <- text })
	return s.loop(), nil
}
