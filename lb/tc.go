package lb

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

type tcHook struct {
	program string
	tcx     ebpf.AttachType
	parent  uint32
}

// tcHooks has egress first, so that no flow opens before its replies are translated.
var tcHooks = []tcHook{
	{"zaroz_egress", ebpf.AttachTCXEgress, netlink.HANDLE_MIN_EGRESS},
	{"zaroz_ingress", ebpf.AttachTCXIngress, netlink.HANDLE_MIN_INGRESS},
}

// filterHandle tells our clsact filters from other people's.
const filterHandle = 0x5a52

func uplinkDir(pinDir string, index int) string {
	return filepath.Join(pinDir, fmt.Sprint(uplinkPrefix, index))
}

// attachedUplinks lists the links that have our programs. Under clsact their folders are empty.
func attachedUplinks(pinDir string) (indexes []int, err error) {
	names, err := pinFolders(pinDir, uplinkPrefix)
	for _, name := range names {
		if index, err := strconv.Atoi(strings.TrimPrefix(name, uplinkPrefix)); err == nil {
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
	for _, hook := range tcHooks {
		prog := d.objs.Programs[hook.program]
		err := ebpf.ErrNotSupported
		if !d.config.clsact {
			err = pinLink(filepath.Join(dir, hook.program), prog, func() (link.Link, error) {
				return link.AttachTCX(link.TCXOptions{Interface: index, Program: prog, Attach: hook.tcx, Anchor: link.Head()})
			})
		}
		if errors.Is(err, ebpf.ErrNotSupported) {
			err = attachFilter(index, hook, prog)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func attachFilter(index int, hook tcHook, prog *ebpf.Program) error {
	qdisc := &netlink.Clsact{QdiscAttrs: netlink.QdiscAttrs{LinkIndex: index, Handle: netlink.MakeHandle(0xffff, 0), Parent: netlink.HANDLE_CLSACT}}
	if err := netlink.QdiscAdd(qdisc); err != nil && !errors.Is(err, unix.EEXIST) {
		return fmt.Errorf("add clsact qdisc: %w", err)
	}
	if err := checkQdiscs(index); err != nil {
		return err
	}
	filters, err := netlink.FilterList(linkByIndex(index), hook.parent)
	if err != nil {
		return fmt.Errorf("list filters: %w", err)
	}
	return netlink.FilterReplace(&netlink.BpfFilter{
		FilterAttrs: netlink.FilterAttrs{
			LinkIndex: index, Parent: hook.parent, Handle: filterHandle, Protocol: unix.ETH_P_ALL, Priority: filterPriority(filters),
		},
		Fd: prog.FD(), Name: hook.program, DirectAction: true,
	})
}

// filterPriority keeps our filter's place, or finds the first that it can have. BPF filters for all
// protocols can share a priority, and the newest runs first.
func filterPriority(filters []netlink.Filter) uint16 {
	if i := slices.IndexFunc(filters, isOurFilter); i >= 0 {
		return filters[i].Attrs().Priority
	}
	priority := uint16(1)
	for slices.ContainsFunc(filters, func(f netlink.Filter) bool {
		return f.Attrs().Priority == priority && (f.Type() != "bpf" || f.Attrs().Protocol != unix.ETH_P_ALL)
	}) {
		priority++
	}
	return priority
}

func isOurFilter(f netlink.Filter) bool {
	filter, ok := f.(*netlink.BpfFilter)
	return ok && filter.Handle == filterHandle && isOurs(filter.Name)
}

// detachUplink leaves the clsact qdisc, which others may use.
func detachUplink(pinDir string, index int) error {
	for _, hook := range slices.Backward(tcHooks) {
		filters, err := netlink.FilterList(linkByIndex(index), hook.parent)
		if err != nil {
			return fmt.Errorf("list filters: %w", err)
		}
		if i := slices.IndexFunc(filters, isOurFilter); i >= 0 {
			if err := netlink.FilterDel(filters[i]); err != nil {
				return fmt.Errorf("delete filter: %w", err)
			}
		}
	}
	return unpinLinks(uplinkDir(pinDir, index))
}

func linkByIndex(index int) netlink.Link {
	return &netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: index}}
}
