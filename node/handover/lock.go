package handover

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"zaroz.dev/zaroz/internal/notify"
)

// StepDownPath is where a successor sends its POST on the Socket.
const StepDownPath = "/step-down"

// Dir is the path of the agent's state folder, which only the node's root can enter.
type Dir string

// Socket returns the path at which the agent that serves the node answers HTTP.
func (d Dir) Socket() string { return filepath.Join(string(d), "debug.sock") }

// TakeOver asks the agent that serves the node to step down, and returns the lock once it holds it.
func (d Dir) TakeOver(ctx context.Context, log *slog.Logger) (*flock.Flock, error) {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(string(d), "lock"))
	locked, err := lock.TryLock()
	// The request is repeated, because the holder may itself be starting and not listen yet.
	for !locked && ctx.Err() == nil && (err == nil || errors.Is(err, context.DeadlineExceeded)) {
		log.Info("asking the running agent to hand the node over")
		round, cancel := context.WithTimeout(ctx, time.Second)
		d.askToStepDown(round)
		locked, err = lock.TryLockContext(round, 2*time.Millisecond)
		cancel()
	}
	if !locked {
		return nil, fmt.Errorf("lock the node: %w", errors.Join(err, ctx.Err()))
	}
	return lock, nil
}

// askToStepDown ignores errors, because the holder may close the socket before it answers.
func (d Dir) askToStepDown(ctx context.Context) {
	client := http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", d.Socket()) },
	}}
	if request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://agent"+StepDownPath, nil); err == nil {
		if response, err := client.Do(request); err == nil {
			_ = response.Body.Close()
		}
	}
}

// StandBy releases the lock for a successor, and blocks until it has the lock again.
func StandBy(ctx context.Context, lock *flock.Flock) error {
	if err := lock.Unlock(); err != nil {
		return err
	}
	notify.Sleep(ctx, 2*time.Second)
	_, err := lock.TryLockContext(ctx, 50*time.Millisecond)
	return err
}

// MarkServing records that a pod has taken the node over. It uses a symbolic link, which fits into a full /run.
func (d Dir) MarkServing(pod string) error {
	if err := renameio.Symlink(pod, filepath.Join(string(d), "serving")); err != nil {
		return fmt.Errorf("record who serves the node: %w", err)
	}
	return nil
}

// Serving returns the pod that MarkServing last recorded.
func (d Dir) Serving() string {
	pod, _ := os.Readlink(filepath.Join(string(d), "serving"))
	return pod
}
