package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"zaroz.dev/zaroz/lb"
	"zaroz.dev/zaroz/node/players"
)

// Uninstall takes the node over from its agent, and removes every program, pin, mount and file.
// It calls removed when that is done, and keeps other agents off the node until that call returns.
func Uninstall(ctx context.Context, c Config, removed func()) error {
	if err := checkHost(c.Dir); err != nil {
		return err
	}
	lock, err := c.lock()
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if err := errors.Join(c.acquire(ctx, lock, true), ctx.Err()); err != nil {
		return err
	}

	c.Datapath.Log = c.Log
	c.Datapath.CgroupRoot, _ = findCgroupRoot(c.CgroupDir) // without one there are no hooks to remove
	m := mounts(c.Dir)
	uids, err := m.list()
	errs := []error{err, players.Remove(c.playersDir()), lb.Remove(c.Datapath)}
	for _, uid := range uids {
		errs = append(errs, m.remove(uid))
	}
	errs = append(errs, unmount(m.units(), m.units()))
	left, err := filepath.Glob(filepath.Join(c.stateDir(), "*"))
	for _, path := range left {
		if path != lock.Path() {
			errs = append(errs, os.RemoveAll(path))
		}
	}
	if err := errors.Join(append(errs, err)...); err != nil {
		return fmt.Errorf("uninstall: %w", err)
	}
	if err := c.markServing(); err != nil {
		return err
	}
	removed()
	return os.RemoveAll(c.stateDir())
}
