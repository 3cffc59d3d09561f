package node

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

// mounts lays out the units' directories under the agent's folder:
//
//	state/mounts/<uid>  the unit's tmpfs, where the agent fills it
//	state/slots/<uid>   an empty mount point
//	units/              state/slots again, read-only
//	units/<uid>         the tmpfs again, once it is complete
//
// The kubelet creates a sub-path that is missing, and would start the container on an empty folder.
// In units/ it cannot, so it holds the container back. Every method may be repeated after a crash.
type mounts string

func (m mounts) units() string { return filepath.Join(string(m), "units") }
func (m mounts) slots() string { return filepath.Join(string(m), "state", "slots") }
func (m mounts) homes() string { return filepath.Join(string(m), "state", "mounts") }

// home is the root of a unit's tmpfs.
func (m mounts) home(uid types.UID) string { return filepath.Join(m.homes(), string(uid)) }

func (m mounts) prepare() error {
	for _, dir := range []string{m.homes(), m.slots()} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
	}
	// Private, or each unit's mount would show in state/slots as well.
	return bind(m.slots(), m.units(), m.units(), &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY, Propagation: unix.MS_PRIVATE})
}

// create gives the unit its tmpfs. One that an earlier agent made gets this agent's limits.
func (m mounts) create(uid types.UID) error {
	const flags = unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC
	home, limits := m.home(uid), fmt.Sprintf("size=%d,nr_inodes=%d", unitdir.MinBytes, unitdir.MinInodes)
	if mounted(home) {
		// This fails if a later version allowed more and that is in use. The unit is served all the same.
		_ = unix.Mount("", home, "", flags|unix.MS_REMOUNT, limits)
		return nil
	}
	if err := os.MkdirAll(home, 0o755); err != nil {
		return err
	}
	if err := unix.Mount("zaroz", home, "tmpfs", flags, limits+",mode=755"); err != nil {
		return fmt.Errorf("mount a tmpfs at %s: %w", home, err)
	}
	return nil
}

// publish shows the unit's tmpfs to the kubelet.
func (m mounts) publish(uid types.UID) error {
	return bind(m.home(uid), filepath.Join(m.units(), string(uid)), filepath.Join(m.slots(), string(uid)), &unix.MountAttr{})
}

// published says that a program may have been using the unit's directory.
func (m mounts) published(uid types.UID) bool { return mounted(filepath.Join(m.units(), string(uid))) }

func (m mounts) remove(uid types.UID) error {
	return errors.Join(
		unmount(filepath.Join(m.units(), string(uid)), filepath.Join(m.slots(), string(uid))),
		unmount(m.home(uid), m.home(uid)))
}

// list returns every unit that has left something here.
func (m mounts) list() ([]types.UID, error) {
	var uids []types.UID
	for _, dir := range []string{m.homes(), m.slots()} {
		entries, err := os.ReadDir(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, e := range entries {
			uids = append(uids, types.UID(e.Name()))
		}
	}
	return uids, nil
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
		return fmt.Errorf("bind %s (this needs Linux 5.12 or later): %w", source, err)
	}
	if err := os.MkdirAll(point, 0o755); err != nil {
		return err
	}
	if err := unix.MoveMount(tree, "", unix.AT_FDCWD, target, unix.MOVE_MOUNT_F_EMPTY_PATH); err != nil {
		return fmt.Errorf("bind %s at %s: %w", source, target, err)
	}
	return nil
}

// unmount undoes a mount at target, and removes its mount point, which can be reached as point.
func unmount(target, point string) error {
	if mounted(target) {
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
