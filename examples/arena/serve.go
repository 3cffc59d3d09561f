package main

import (
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"
)

func serve(args []string) error {
	flags := flag.NewFlagSet("arena", flag.ExitOnError)
	port := flags.Int("port", 7777, "the UDP and TCP port (0: any free one for each)")
	capacity := flags.Int("max-players", 0, "say accepting=false with this many players (0: never)")
	ready := flags.Bool("ready", true, "say ready once the ports are open")
	activity := flags.Bool("activity", false, "say busy while there are players, and idle while there are none")
	drain := flags.Bool("drain", true, "after the drain notice, exit when the match is over and the last player has left")
	linger := flags.Bool("linger", true, "after SIGTERM, wait for the last player too")
	_ = flags.Parse(args) // It exits on an error.
	if flags.NArg() > 0 {
		return fmt.Errorf("unknown command %q: try play, or -help", flags.Arg(0))
	}

	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, os.Interrupt)
	game, err := listen(*port)
	if err != nil {
		return err
	}
	if *ready {
		sendSignal("ready", "")
	}
	notice := make(chan string)
	if *drain {
		go func() { notice <- awaitDrain() }()
	}

	accepting, lastActivity, draining, stopping := true, "", false, false
	for tick := time.Tick(100 * time.Millisecond); ; {
		select {
		case <-tick:
		case reason := <-notice:
			slog.Info("draining", "reason", reason)
			draining = true
		case <-stop:
			slog.Info("told to stop")
			if !*linger {
				return nil
			}
			draining, stopping = true, true
		}
		// The players of an allocated match may still be on their way, so only SIGTERM ends the wait for them.
		expecting := draining && !stopping && game.players.expecting()
		players := game.players.count()
		if draining && players == 0 && !expecting {
			return nil
		}
		if hasRoom := !draining && (*capacity == 0 || players < *capacity); hasRoom != accepting {
			accepting = hasRoom
			sendSignal("accepting", strconv.FormatBool(hasRoom))
		}
		if now := activityOf(players); *activity && now != lastActivity {
			lastActivity = now
			sendSignal(now, "")
		}
	}
}

func activityOf(players int) string {
	if players > 0 {
		return "busy"
	}
	return "idle"
}
