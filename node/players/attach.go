package players

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

type hook struct {
	name   string
	tcx    ebpf.AttachType
	parent uint32
}

// hooks has egress first, so that no answer is seen without its request.
var hooks = []hook{
	{"egress", ebpf.AttachTCXEgress, netlink.HANDLE_MIN_EGRESS},
	{"ingress", ebpf.AttachTCXIngress, netlink.HANDLE_MIN_INGRESS},
}

// attach puts the program on each Ethernet link of the calling thread's namespace. It replaces an
// earlier one in a single step. Neither a TCX link nor a filter keeps the namespace alive.
func attach(dir string, program *ebpf.Program, t *table, clsact bool) error {
	devices, err := ethernetLinks()
	if err != nil {
		return err
	}
	if len(devices) == 0 {
		return errors.New("the pod has no Ethernet link")
	}
	for _, device := range devices {
		for _, h := range hooks {
			err := ebpf.ErrNotSupported
			if !clsact {
				err = h.attachTCX(dir, device.Attrs().Index, program)
			}
			if errors.Is(err, ebpf.ErrNotSupported) {
				t.Clsact = 1
				err = h.attachFilter(device, program)
			}
			if err != nil {
				return fmt.Errorf("attach to the pod's %s: %w", device.Attrs().Name, err)
			}
		}
	}
	return nil
}

func ethernetLinks() ([]netlink.Link, error) {
	devices, err := netlink.LinkList()
	return slices.DeleteFunc(devices, func(d netlink.Link) bool { return d.Attrs().EncapType != "ether" }), err
}

func (h hook) attachTCX(dir string, index int, program *ebpf.Program) error {
	path := filepath.Join(dir, fmt.Sprint(linkPrefix, index, "-", h.name))
	l, err := link.LoadPinnedLink(path, nil)
	if err == nil {
		defer l.Close()
		return l.Update(program)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if l, err = link.AttachTCX(link.TCXOptions{Interface: index, Program: program, Attach: h.tcx, Anchor: link.Head()}); err != nil {
		return err
	}
	defer l.Close()
	return l.Pin(path)
}

func (h hook) filter(device netlink.Link) *netlink.BpfFilter {
	const handle = 0x5a50 // tells our filter from other people's
	return &netlink.BpfFilter{
		FilterAttrs: netlink.FilterAttrs{LinkIndex: device.Attrs().Index, Parent: h.parent, Handle: handle, Protocol: unix.ETH_P_ALL, Priority: 1},
		Fd:          -1, Name: programName, DirectAction: true,
	}
}

func (h hook) attachFilter(device netlink.Link, program *ebpf.Program) error {
	qdiscs, err := netlink.QdiscList(device)
	if err != nil {
		return err
	}
	// The old ingress qdisc would take both filters for its one direction.
	switch i := slices.IndexFunc(qdiscs, func(q netlink.Qdisc) bool { return q.Attrs().Parent == netlink.HANDLE_CLSACT }); {
	case i < 0:
		attrs := netlink.QdiscAttrs{LinkIndex: device.Attrs().Index, Handle: netlink.MakeHandle(0xffff, 0), Parent: netlink.HANDLE_CLSACT}
		if err := netlink.QdiscAdd(&netlink.Clsact{QdiscAttrs: attrs}); err != nil {
			return fmt.Errorf("add clsact qdisc: %w", err)
		}
	case qdiscs[i].Type() != "clsact":
		return fmt.Errorf("its %s qdisc is in the way of clsact", qdiscs[i].Type())
	}
	filter := h.filter(device)
	filter.Fd = program.FD()
	return netlink.FilterReplace(filter)
}

// detach takes the program off the pod whose folder this is, and removes the folder. The kernel
// detaches a TCX link once it is unpinned.
func detach(dir string) error {
	if ns, clsact, err := pinnedNamespace(dir); err == nil && clsact {
		if err := ns.visit(deleteFilters); err != nil {
			return err
		}
	}
	return os.RemoveAll(dir)
}

// deleteFilters leaves the clsact qdisc, since removing that would drop packets.
func deleteFilters() error {
	devices, err := ethernetLinks()
	for _, device := range devices {
		for _, h := range hooks {
			filters, listErr := netlink.FilterList(device, h.parent)
			err = errors.Join(err, listErr)
			for _, f := range filters {
				if f.Type() == "bpf" && f.Attrs().Handle == h.filter(device).Handle {
					err = errors.Join(err, netlink.FilterDel(f))
				}
			}
		}
	}
	return err
}
