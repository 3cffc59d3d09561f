package lb

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// Remove detaches every program and unpins every map, which cuts the flows that they carry. It uses
// only c.PinDir, and succeeds if nothing is there.
func Remove(c Config) error {
	if _, err := os.Stat(c.PinDir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := checkBpffs(c.PinDir); err != nil {
		return err
	}
	uplinks, err := attachedUplinks(c.PinDir)
	for _, index := range uplinks {
		err = errors.Join(err, detachUplink(c.PinDir, index))
	}
	if err := errors.Join(err, detachCgroups(c.PinDir, ""), unpinMaps(c.PinDir)); err != nil {
		return fmt.Errorf("remove the datapath: %w", err)
	}
	// The folder stays if it is the mount itself, or holds someone else's pins.
	if err := os.Remove(c.PinDir); err != nil && !errors.Is(err, unix.ENOTEMPTY) && !errors.Is(err, unix.EBUSY) {
		return fmt.Errorf("remove the datapath: %w", err)
	}
	return nil
}
