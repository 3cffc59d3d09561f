package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"zaroz.dev/zaroz/internal/notify"
	"zaroz.dev/zaroz/lb"
	"zaroz.dev/zaroz/node/csi"
	"zaroz.dev/zaroz/node/mounts"
	"zaroz.dev/zaroz/node/players"
)

// Uninstall takes the node over from its agent, and removes every program, pin, mount and file.
// It calls removed when that is done, and keeps other agents off the node until that call returns.
func Uninstall(ctx context.Context, c Config, removed func()) error {
	if err := mounts.CheckHost(c.Dir); err != nil {
		return err
	}
	if err := awaitNoCSIPods(ctx, c.Log); err != nil {
		return err
	}
	lock, err := c.handover().TakeOver(ctx, c.Log)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()

	c.Datapath.Log = c.Log
	c.Datapath.CgroupRoot, _ = mounts.CgroupRoot(c.CgroupDir) // Without one there are no hooks to remove.
	errs := []error{players.Remove(c.playersDir()), lb.Remove(c.Datapath), mounts.Root(c.Dir).RemoveAll()}
	left, err := filepath.Glob(filepath.Join(c.stateDir(), "*"))
	for _, path := range left {
		if path != lock.Path() {
			errs = append(errs, os.RemoveAll(path))
		}
	}
	if err := errors.Join(append(errs, err)...); err != nil {
		return fmt.Errorf("uninstall: %w", err)
	}
	if err := c.handover().MarkServing(c.Pod); err != nil {
		return err
	}
	removed()
	return os.RemoveAll(c.stateDir())
}

// awaitNoCSIPods leaves the node to its agent for as long as a pod needs that agent's driver to finish.
func awaitNoCSIPods(ctx context.Context, log *slog.Logger) error {
	for logged := 0; ctx.Err() == nil; notify.Sleep(ctx, time.Second) {
		pods, err := csi.Users(1)
		if len(pods) == 0 {
			return err
		}
		if len(pods) != logged {
			logged = len(pods)
			log.Warn("waiting for the pods with the CSI volume to end, which they could not without the agent; delete them", "uids", pods)
		}
	}
	return ctx.Err()
}
