// Matchmaker puts each player into a match that has room, and starts one if none has. It runs in a pod, whose
// service account has the role zaroz-matchmaker.
//
//	curl -d player=ana http://matchmaker/join
//
// answers {"match": "...", "players": ["ana"], "address": "HOST:PORT"}. A player who has lost the server joins again,
// and gets the same match, on a new server if the old one has crashed. /leave frees the player's seat.
package main

import (
	"errors"
	"flag"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"
)

func main() {
	slog.Error(run().Error())
	os.Exit(1)
}

func run() error {
	c := &client{}
	l := &lobby{zaroz: c}
	listen := flag.String("listen", ":8080", "where players join")
	flag.StringVar(&l.workload, "workload", "duel", "the Workload to allocate from; it needs a public port")
	flag.IntVar(&l.size, "size", 2, "how many players a match has room for")
	flag.DurationVar(&l.length, "length", 10*time.Minute, "how long a match has its unit")
	flag.StringVar(&c.account, "account", "/var/run/secrets/kubernetes.io/serviceaccount", "a folder with the files namespace, token and ca.crt")
	flag.StringVar(&c.kubernetesURL, "kubernetes", "https://kubernetes.default.svc", "Kubernetes' API")
	flag.StringVar(&c.zarozURL, "zaroz", "", "Zaroz's API (default: the Service zaroz-api)")
	flag.StringVar(&c.zarozNamespace, "zaroz-namespace", "zaroz-system", "where Zaroz is installed")
	flag.Parse()
	if l.size < 1 || l.length <= 0 {
		return errors.New("-size and -length must be more than 0")
	}
	if err := c.setUp(); err != nil {
		return err
	}
	if err := c.watchEnds(l.ended); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", *listen)
	if err != nil {
		return err
	}
	slog.Info("listening", "address", listener.Addr())
	http.Handle("POST /join", serve(l.join))
	http.Handle("POST /leave", serve(l.leave))
	return (&http.Server{ReadTimeout: 10 * time.Second}).Serve(listener)
}
