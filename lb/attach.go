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

// attachments says how to find the programs that one version of the flow table has attached.
type attachments struct {
	linkPrefix   string // and a link's index: the folder of its TCX links, which under clsact is empty
	cgroupPrefix string // and a cgroup's ID: the folder of its socket hooks
	filterHandle uint32 // of the clsact filters
}

var attached = attachments{linkPrefix: "link-", cgroupPrefix: "sockets-", filterHandle: 0x5a53}

// uplinkProgramNames has the programs for each kind of uplink, by hook.
var uplinkProgramNames = map[linkHeader]map[string]string{
	ethernetHeader: {"ingress": "zaroz_ingress", "egress": "zaroz_egress"},
	noHeader:       {"ingress": "zaroz_l3_in", "egress": "zaroz_l3_out"},
}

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

func (a attachments) linkDir(pinDir string, index int) string {
	return filepath.Join(pinDir, fmt.Sprint(a.linkPrefix, index))
}

// links returns the indexes of the links that have the programs.
func (a attachments) links(pinDir string) (indexes []int, err error) {
	names, err := bpfutil.ListPins(pinDir, a.linkPrefix)
	for _, name := range names {
		if index, err := strconv.Atoi(name); err == nil {
			indexes = append(indexes, index)
		}
	}
	return indexes, err
}

// attachLink takes the names of the programs by hook.
func (d *Datapath) attachLink(a attachments, index int, programs map[string]string) error {
	dir := a.linkDir(d.config.PinDir, index)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	tc := bpfutil.TC{Handle: a.filterHandle, ForceClsact: d.config.clsact}
	for _, hook := range bpfutil.Hooks {
		if err := tc.Attach(index, hook, d.programs[programs[hook.Name]], filepath.Join(dir, hook.Name)); err != nil {
			return err
		}
	}
	return nil
}

func (a attachments) detachLink(pinDir string, index int) error {
	if err := (bpfutil.TC{Handle: a.filterHandle}).DeleteFilters(index); err != nil {
		return err
	}
	return detachPinned(a.linkDir(pinDir, index))
}

func (a attachments) detachLinks(pinDir string) error {
	indexes, err := a.links(pinDir)
	for _, index := range indexes {
		err = errors.Join(err, a.detachLink(pinDir, index))
	}
	return err
}

func (a attachments) detachAll(pinDir string) error {
	return errors.Join(a.detachLinks(pinDir), removePins(pinDir, a.cgroupPrefix, "", detachPinned))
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
		return removePins(d.config.PinDir, attached.cgroupPrefix, "", detachPinned)
	}
	id, err := cgroupID(root)
	if err != nil {
		return err
	}
	dir := filepath.Join(d.config.PinDir, fmt.Sprint(attached.cgroupPrefix, id))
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
	return removePins(d.config.PinDir, attached.cgroupPrefix, filepath.Base(dir), detachPinned)
}

// detachPinned detaches the BPF links that are pinned in a folder, and removes it.
func detachPinned(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := bpfutil.DetachPinned(filepath.Join(dir, entry.Name())); err != nil {
			return fmt.Errorf("detach %s: %w", entry.Name(), err)
		}
	}
	return os.RemoveAll(dir)
}

// Remove detaches every program, unpins every map and deletes the nftables table, which cuts the flows that they
// carry. It uses only c.PinDir, and succeeds if nothing is there.
func Remove(c Config) error {
	if _, err := os.Stat(c.PinDir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := checkBpffs(c.PinDir); err != nil {
		return err
	}
	err := errors.Join(attachedToVeths.detachLinks(c.PinDir), attached.detachAll(c.PinDir), attachmentsV1.detachAll(c.PinDir),
		removeLastingTable(), removePins(c.PinDir, flowsPrefix, "", os.RemoveAll), removePins(c.PinDir, configPrefix, "", os.RemoveAll))
	if err == nil {
		err = os.Remove(c.PinDir)
		// The folder stays if it is the mount point itself, or holds someone else's pins.
		if err == nil || errors.Is(err, unix.ENOTEMPTY) || errors.Is(err, unix.EBUSY) {
			return nil
		}
	}
	return fmt.Errorf("remove the datapath: %w", err)
}
