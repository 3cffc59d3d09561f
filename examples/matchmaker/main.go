// Matchmaker pairs players, and gets each pair a unit from Zaroz's HTTPS API. It runs in a pod, whose
// service account has the role zaroz-matchmaker.
//
//	curl -d player=ana http://matchmaker/join
//
// answers once a second player has joined: {"match": "...", "players": ["ana", "bo"], "address": "HOST:PORT"}.
package main

import (
	"flag"
	"log/slog"
	"net/http"
	"os"
	"time"
)

func main() {
	listen := flag.String("listen", ":8080", "where players join")
	workload := flag.String("workload", "duel", "the Workload to allocate from; it needs a public port")
	length := flag.Duration("length", 10*time.Minute, "how long a match has its unit")
	flag.Parse()

	zaroz, err := newClient()
	if err == nil {
		http.Handle("POST /join", &lobby{zaroz: zaroz, workload: *workload, length: *length, seats: make(chan seat)})
		err = (&http.Server{Addr: *listen, ReadTimeout: 10 * time.Second}).ListenAndServe()
	}
	slog.Error(err.Error())
	os.Exit(1)
}
