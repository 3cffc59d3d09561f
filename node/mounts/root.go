package mounts

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
	"k8s.io/apimachinery/pkg/types"

	"zaroz.dev/zaroz/unitdir"
)

// Source is what the mount table gives as the source of a unit's tmpfs.
const Source = "zaroz"

// Root is the path of the agent's folder.
type Root string

func (m Root) units() string { return filepath.Join(string(m), "units") }
func (m Root) slots() string { return filepath.Join(string(m), "state", "slots") }
func (m Root) homes() string { return filepath.Join(string(m), "state", "mounts") }

// Home returns the path at which the agent fills a unit's tmpfs.
func (m Root) Home(uid types.UID) string { return filepath.Join(m.homes(), string(uid)) }

// Prepare creates the folders, and mounts units/.
func (m Root) Prepare() error {
	for _, dir := range []string{m.homes(), m.slots()} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
	}
	// Private, or each unit's mount would show in state/slots as well.
	return bind(m.slots(), m.units(), m.units(), &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY, Propagation: unix.MS_PRIVATE})
}

// Create gives the unit its tmpfs. One that an earlier agent made gets this agent's limits.
func (m Root) Create(uid types.UID) error {
	const flags = unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC
	home, limits := m.Home(uid), fmt.Sprintf("nr_blocks=%d,nr_inodes=%d", unitdir.MinPages, unitdir.MinInodes)
	if mounted(home) {
		// This fails if a later version allowed more and that is in use. The unit is served all the same.
		_ = unix.Mount("", home, "", flags|unix.MS_REMOUNT, limits)
		return nil
	}
	if err := os.MkdirAll(home, 0o755); err != nil {
		return err
	}
	if err := unix.Mount(Source, home, "tmpfs", flags, limits+",mode=755"); err != nil {
		return fmt.Errorf("mount a tmpfs at %s: %w", home, err)
	}
	return nil
}

// Publish shows the unit's tmpfs to the kubelet.
func (m Root) Publish(uid types.UID) error {
	return bind(m.Home(uid), filepath.Join(m.units(), string(uid)), filepath.Join(m.slots(), string(uid)), &unix.MountAttr{})
}

// Published reports whether a program may have been using the unit's directory.
func (m Root) Published(uid types.UID) bool { return mounted(filepath.Join(m.units(), string(uid))) }

// Bind mounts at target the folder that the program of a published unit sees. That mount outlasts Remove.
func (m Root) Bind(uid types.UID, target string, readOnly bool) error {
	source, attr := filepath.Join(m.units(), string(uid), unitdir.Public), &unix.MountAttr{}
	if readOnly {
		attr.Attr_set = unix.MOUNT_ATTR_RDONLY
	}
	want, err := os.Lstat(source)
	if err != nil {
		return err
	}
	// The unit may have had another tmpfs before.
	if has, err := os.Lstat(target); err == nil && !os.SameFile(has, want) {
		if err := m.Unbind(target); err != nil {
			return err
		}
	}
	return bind(source, target, target, attr)
}

// Unbind undoes Bind, and removes target.
func (Root) Unbind(target string) error { return unmount(target, target) }

// Remove unmounts and deletes all that a unit has here.
func (m Root) Remove(uid types.UID) error {
	return errors.Join(
		unmount(filepath.Join(m.units(), string(uid)), filepath.Join(m.slots(), string(uid))),
		unmount(m.Home(uid), m.Home(uid)))
}

// RemoveAll removes every unit's mounts, and units/ itself.
func (m Root) RemoveAll() error {
	return errors.Join(m.Prune(func(types.UID) bool { return false }), unmount(m.units(), m.units()))
}

// Prune removes the mounts of each unit for which keep returns false.
func (m Root) Prune(keep func(types.UID) bool) error {
	var errs []error
	for _, dir := range []string{m.homes(), m.slots()} {
		entries, err := os.ReadDir(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for _, e := range entries {
			if uid := types.UID(e.Name()); !keep(uid) {
				errs = append(errs, m.Remove(uid))
			}
		}
	}
	return errors.Join(errs...)
}

// bind mounts source at target, unless something is mounted there. point is where target can be
// created. The attributes are set before the mount is attached, since a remount would not propagate
// to the host.
func bind(source, target, point string, attr *unix.MountAttr) error {
	if mounted(target) {
		return nil
	}
	tree, err := unix.OpenTree(unix.AT_FDCWD, source, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return fmt.Errorf("bind %s: %w", source, err)
	}
	defer func() { _ = unix.Close(tree) }()
	if err := unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH, attr); err != nil {
		return fmt.Errorf("bind %s (the kernel may be too old; see docs/install.md): %w", source, err)
	}
	if err := os.MkdirAll(point, 0o755); err != nil {
		return err
	}
	if err := unix.MoveMount(tree, "", unix.AT_FDCWD, target, unix.MOVE_MOUNT_F_EMPTY_PATH); err != nil {
		return fmt.Errorf("bind %s at %s: %w", source, target, err)
	}
	return nil
}

// unmount undoes the mounts at target, and removes their mount point, which can be reached as point.
func unmount(target, point string) error {
	for mounted(target) {
		if err := unix.Unmount(target, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW); err != nil {
			return fmt.Errorf("unmount %s: %w", target, err)
		}
	}
	return os.RemoveAll(point)
}

func mounted(path string) bool {
	var st unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, 0, &st)
	return err == nil && st.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0
}
