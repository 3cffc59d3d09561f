//go:build bench

package main

import (
	"fmt"
	"log"
	"os"
	"time"
)

func main() {
	args := os.Args[1:]
	switch {
	case len(args) > 0 && args[0] == "serve":
		fmt.Println(time.Now().UnixNano())
		serve(args[1:])
	case len(args) == 1 && args[0] == "flood":
		flood()
	case len(args) == 3 && args[0] == "floor":
		floor(args[1], args[2])
	case len(args) == 3 && loads[args[0]] != nil:
		fmt.Println(rate(loads[args[0]](args[1]), must(time.ParseDuration(args[2]))))
	default:
		log.Fatalf("unknown command %q: see go doc", args)
	}
}

// check ends the program on an error, because a figure that was measured despite an error is worthless.
func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
