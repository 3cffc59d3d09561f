package lb

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"

	"zaroz.dev/zaroz/internal/bpfutil"
)

// filterHandle identifies our clsact filters on the uplinks.
const filterHandle = 0x5a52

// socketHooks is in the order of attachment: the hooks that undo a translation come before those that make one.
var socketHooks = []struct {
	program string
	attach  ebpf.AttachType
}{
	{"zaroz_peer4", ebpf.AttachCgroupInet4GetPeername},
	{"zaroz_peer6", ebpf.AttachCgroupInet6GetPeername},
	{"zaroz_recvmsg4", ebpf.AttachCGroupUDP4Recvmsg},
	{"zaroz_recvmsg6", ebpf.AttachCGroupUDP6Recvmsg},
	{"zaroz_sendmsg4", ebpf.AttachCGroupUDP4Sendmsg},
	{"zaroz_sendmsg6", ebpf.AttachCGroupUDP6Sendmsg},
	{"zaroz_connect4", ebpf.AttachCGroupInet4Connect},
	{"zaroz_connect6", ebpf.AttachCGroupInet6Connect},
}

func uplinkDir(pinDir string, index int) string {
	return filepath.Join(pinDir, fmt.Sprint(uplinkPrefix, index))
}

// attachedUplinks returns the indexes of the links that have our programs. Each has a pin folder, which
// under clsact is empty.
func attachedUplinks(pinDir string) (indexes []int, err error) {
	names, err := bpfutil.ListPins(pinDir, uplinkPrefix)
	for _, name := range names {
		if index, err := strconv.Atoi(name); err == nil {
			indexes = append(indexes, index)
		}
	}
	return indexes, err
}

func (d *Datapath) attachUplink(index int) error {
	dir := uplinkDir(d.config.PinDir, index)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	tc := bpfutil.TC{Handle: filterHandle, ForceClsact: d.config.clsact}
	for _, hook := range bpfutil.Hooks {
		name := "zaroz_" + hook.Name
		if err := tc.Attach(index, hook, d.objs.Programs[name], name, filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

func detachUplink(pinDir string, index int) error {
	if err := (bpfutil.TC{Handle: filterHandle}).DeleteFilters(index); err != nil {
		return err
	}
	return detachPinned(uplinkDir(pinDir, index))
}

func cgroupID(path string) (uint64, error) {
	var fs unix.Statfs_t
	var stat unix.Stat_t
	if unix.Statfs(path, &fs) != nil || fs.Type != unix.CGROUP2_SUPER_MAGIC || unix.Stat(path, &stat) != nil {
		return 0, fmt.Errorf("%q is not a cgroup v2 folder; mount cgroup2 on the node, or turn the socket hooks off", path)
	}
	return stat.Ino, nil
}

// syncCgroup attaches the socket hooks to the configured cgroup, and detaches them from any other.
func (d *Datapath) syncCgroup() error {
	root := d.config.CgroupRoot
	if root == "" {
		return removePins(d.config.PinDir, cgroupPrefix, "", detachPinned)
	}
	id, err := cgroupID(root)
	if err != nil {
		return err
	}
	dir := filepath.Join(d.config.PinDir, fmt.Sprint(cgroupPrefix, id))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for _, hook := range socketHooks {
		prog := d.objs.Programs[hook.program]
		err := bpfutil.PinLink(filepath.Join(dir, hook.program), prog, func() (link.Link, error) {
			return link.AttachCgroup(link.CgroupOptions{Path: root, Attach: hook.attach, Program: prog})
		})
		if err != nil {
			return fmt.Errorf("attach %s to %s: %w", hook.program, root, err)
		}
	}
	return removePins(d.config.PinDir, cgroupPrefix, filepath.Base(dir), detachPinned)
}

// detachPinned detaches the BPF links that are pinned in a folder, and removes it. Unpinning alone would
// detach them too, but only some time later.
func detachPinned(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		l, err := link.LoadPinnedLink(filepath.Join(dir, entry.Name()), nil)
		if err == nil {
			err = errors.Join(l.Detach(), l.Close())
		}
		if err != nil {
			return fmt.Errorf("detach %s: %w", entry.Name(), err)
		}
	}
	return os.RemoveAll(dir)
}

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
	if err = errors.Join(err, removePins(c.PinDir, cgroupPrefix, "", detachPinned), unpinMaps(c.PinDir, "", "")); err == nil {
		err = os.Remove(c.PinDir)
		// The folder stays if it is the mount point itself, or holds someone else's pins.
		if err == nil || errors.Is(err, unix.ENOTEMPTY) || errors.Is(err, unix.EBUSY) {
			return nil
		}
	}
	return fmt.Errorf("remove the datapath: %w", err)
}
