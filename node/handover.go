package node

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const (
	lockPoll = 2 * time.Millisecond
	// successorLead is how long an agent that has stepped down leaves the lock alone.
	successorLead = 2 * time.Second
)

// Run serves the node until ctx ends, and leaves all that units and players need in place.
//
// One agent at a time holds the node's lock. A new agent asks the holder to step down. That one then
// stands by until it is stopped, so that it takes the node back if its successor fails to start.
func Run(ctx context.Context, c Config) error {
	if err := checkHost(c.Dir); err != nil {
		return err
	}
	runtime, err := dialRuntime(ctx, c.RuntimeSockets)
	if err != nil {
		return err
	}
	defer func() { _ = runtime.conn.Close() }()
	lock, err := c.lock()
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()

	for successor := true; ; successor = false {
		if err := c.acquire(ctx, lock, successor); err != nil || ctx.Err() != nil {
			return err
		}
		if err := serve(ctx, c, runtime); err != nil || ctx.Err() != nil {
			return err
		}
		if err := lock.Unlock(); err != nil {
			return err
		}
		c.Log.Info("a newer agent has taken over; standing by")
		bell(nil).wait(ctx, successorLead)
	}
}

func (c Config) lock() (*flock.Flock, error) {
	if err := os.MkdirAll(c.stateDir(), 0o700); err != nil {
		return nil, err
	}
	return flock.New(filepath.Join(c.stateDir(), "lock")), nil
}

// acquire returns once it has the lock, or ctx has ended.
func (c Config) acquire(ctx context.Context, lock *flock.Flock, successor bool) error {
	var asked time.Time
	for ctx.Err() == nil {
		if locked, err := lock.TryLock(); err != nil {
			return fmt.Errorf("lock the node: %w", err)
		} else if locked {
			return nil
		}
		poll := 25 * lockPoll
		if successor {
			poll = lockPoll
			// The holder may itself be starting, and not listen yet.
			if time.Since(asked) > retryInterval {
				asked = time.Now()
				c.askToStepDown(ctx)
			}
		}
		bell(nil).wait(ctx, poll)
	}
	return nil
}

func (c Config) askToStepDown(ctx context.Context) {
	c.Log.Info("asking the running agent to hand the node over")
	client := http.Client{Timeout: retryInterval, Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", c.debugSocket()) },
	}}
	// Only the lock says whether it worked: the holder may close the socket before it answers.
	if request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://agent/step-down", nil); err == nil {
		if response, err := client.Do(request); err == nil {
			_ = response.Body.Close()
		}
	}
}
