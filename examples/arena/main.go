// Arena is a small game server that runs as a Zaroz unit, and its client.
//
//	arena [flags]                 serve on UDP and TCP
//	arena play [flags] HOST:PORT  connect players, and print which units they reached
//
// A player sends a datagram or a line. The answer is the server's name, the player's address as the
// server sees it, and what the player sent, with a space between them. A UDP player leaves by
// sending "bye", which gets no answer, or by sending nothing for five seconds.
package main

import (
	"log/slog"
	"os"
)

func main() {
	run, args := serve, os.Args[1:]
	if len(args) > 0 && args[0] == "play" {
		run, args = play, args[1:]
	}
	if err := run(args); err != nil {
		slog.Error(err.Error())
		os.Exit(1)
	}
}
