//go:build e2e

package e2e

import (
	"flag"
	"fmt"
	"os"
	"testing"
)

func TestMain(m *testing.M) {
	ServeSocketsIfAsked()
	// Tests mostly wait for pods, so more of them than there are cores can run at once.
	_ = flag.Set("test.parallel", "8")
	flag.Parse()
	code, err := Run(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}
