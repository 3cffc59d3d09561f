package lb

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"
)

// socketHooks has those that undo a translation before those that make one.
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

func cgroupID(path string) (uint64, error) {
	var (
		fs   unix.Statfs_t
		stat unix.Stat_t
	)
	if unix.Statfs(path, &fs) != nil || fs.Type != unix.CGROUP2_SUPER_MAGIC || unix.Stat(path, &stat) != nil {
		return 0, fmt.Errorf("%q is not a cgroup v2 folder; mount cgroup2 on the node, or turn the socket hooks off", path)
	}
	return stat.Ino, nil
}

// syncCgroup attaches the socket hooks to the configured cgroup, and to no other.
func (d *Datapath) syncCgroup() error {
	root := d.config.CgroupRoot
	if root == "" {
		return detachCgroups(d.config.PinDir, "")
	}
	id, err := cgroupID(root)
	if err != nil {
		return err
	}
	name := fmt.Sprint(cgroupPrefix, id)
	dir := filepath.Join(d.config.PinDir, name)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for _, hook := range socketHooks {
		prog := d.objs.Programs[hook.program]
		err := pinLink(filepath.Join(dir, hook.program), prog, func() (link.Link, error) {
			return link.AttachCgroup(link.CgroupOptions{Path: root, Attach: hook.attach, Program: prog})
		})
		if err != nil {
			return fmt.Errorf("attach %s to %s: %w", hook.program, root, err)
		}
	}
	return detachCgroups(d.config.PinDir, name)
}

func detachCgroups(pinDir, keep string) error {
	names, err := pinFolders(pinDir, cgroupPrefix)
	for _, name := range names {
		if name != keep {
			err = errors.Join(err, unpinLinks(filepath.Join(pinDir, name)))
		}
	}
	if err != nil {
		return fmt.Errorf("detach socket hooks: %w", err)
	}
	return nil
}
