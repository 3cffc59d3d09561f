package bpfutil

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// A Hook is one direction of a network interface, as TCX and clsact name it.
type Hook struct {
	Name   string
	TCX    ebpf.AttachType
	Parent uint32
}

// Hooks is in the order of attachment. Egress is first, so that no flow comes in whose replies would be missed.
var Hooks = []Hook{
	{"egress", ebpf.AttachTCXEgress, netlink.HANDLE_MIN_EGRESS},
	{"ingress", ebpf.AttachTCXIngress, netlink.HANDLE_MIN_INGRESS},
}

// TC attaches tc programs: with a pinned TCX link from Linux 6.6, and as a clsact filter before that.
type TC struct {
	// Handle identifies the caller's filters, including those of earlier releases, so it must never change.
	Handle uint32
	// ForceClsact lets tests attach as on a kernel without TCX.
	ForceClsact bool
	// BeforeClsact, if set, is called before a filter is added.
	BeforeClsact func()
}

// IsOurs reports whether a program or a filter of this name belongs to Zaroz.
func IsOurs(name string) bool { return strings.HasPrefix(name, "zaroz_") }

// A Program is a tc program that is attached again and again. It asks the kernel for its ID only once, because
// the answer includes all of its instructions.
type Program struct {
	*ebpf.Program
	name string
	id   func() (ebpf.ProgramID, error)
}

// NewProgram takes the name that the program's clsact filters get, which must satisfy [IsOurs].
func NewProgram(prog *ebpf.Program, name string) Program {
	return Program{prog, name, sync.OnceValues(func() (ebpf.ProgramID, error) {
		info, err := prog.Info()
		if err != nil {
			return 0, err
		}
		id, _ := info.ID()
		return id, nil
	})}
}

// Attach puts prog ahead of the hook's other programs. It takes the place of the one that was attached earlier in
// one step, unless another has got ahead of that. A TCX link is pinned at pin.
func (tc TC) Attach(index int, hook Hook, prog Program, pin string) error {
	id, err := prog.id()
	if err != nil {
		return err
	}
	if !tc.ForceClsact {
		err := attachTCX(index, hook, prog.Program, id, pin)
		if !errors.Is(err, ebpf.ErrNotSupported) {
			return err
		}
	}
	if tc.BeforeClsact != nil {
		tc.BeforeClsact()
	}
	qdisc := &netlink.Clsact{QdiscAttrs: netlink.QdiscAttrs{LinkIndex: index, Handle: netlink.MakeHandle(0xffff, 0), Parent: netlink.HANDLE_CLSACT}}
	if err := netlink.QdiscAdd(qdisc); err != nil && !errors.Is(err, unix.EEXIST) {
		return fmt.Errorf("add clsact qdisc: %w", err)
	}
	if err := CheckQdiscs(index); err != nil {
		return err
	}
	filters, err := hook.Filters(index)
	if err != nil {
		return err
	}
	attrs := netlink.FilterAttrs{LinkIndex: index, Parent: hook.Parent, Handle: tc.Handle, Protocol: unix.ETH_P_ALL, Priority: firstPriority(filters)}
	if i := slices.IndexFunc(filters, tc.owns); i > 0 && filters[i-1].Attrs().Priority >= attrs.Priority {
		if err := netlink.FilterDel(filters[i]); err != nil {
			return fmt.Errorf("delete filter: %w", err)
		}
	} else if i >= 0 && filters[i].(*netlink.BpfFilter).Id == int(id) {
		return nil
	} else if i >= 0 {
		attrs.Priority = filters[i].Attrs().Priority
	}
	return netlink.FilterReplace(&netlink.BpfFilter{FilterAttrs: attrs, Fd: prog.FD(), Name: prog.name, DirectAction: true})
}

func attachTCX(index int, hook Hook, prog *ebpf.Program, id ebpf.ProgramID, pin string) error {
	attach := func() (link.Link, error) {
		return link.AttachTCX(link.TCXOptions{Interface: index, Program: prog, Attach: hook.TCX, Anchor: link.Head()})
	}
	if err := PinLink(pin, prog, attach); err != nil {
		return err
	}
	found, err := link.QueryPrograms(link.QueryOptions{Target: index, Attach: hook.TCX})
	if err != nil || len(found.Programs) == 0 || found.Programs[0].ID == id {
		return err
	}
	// A hook cannot have one program twice, so there is no way to move it without a gap.
	if err := DetachPinned(pin); err != nil {
		return err
	}
	return PinLink(pin, prog, attach)
}

// firstPriority returns the first priority that a filter of ours can get. BPF filters for all protocols can share
// a priority, and the newest of them runs first.
func firstPriority(filters []netlink.Filter) uint16 {
	priority := uint16(1)
	for slices.ContainsFunc(filters, func(f netlink.Filter) bool {
		return f.Attrs().Priority == priority && (f.Type() != "bpf" || f.Attrs().Protocol != unix.ETH_P_ALL)
	}) {
		priority++
	}
	return priority
}

func (tc TC) owns(f netlink.Filter) bool {
	filter, ok := f.(*netlink.BpfFilter)
	return ok && filter.Handle == tc.Handle && IsOurs(filter.Name)
}

// DeleteFilters removes the caller's filters from an interface. It leaves the clsact qdisc, because others
// may use it, and because removing it would drop packets.
func (tc TC) DeleteFilters(index int) error {
	for _, hook := range slices.Backward(Hooks) {
		filters, err := hook.Filters(index)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(filters, tc.owns); i >= 0 {
			// A pod's link may go away at any moment, and takes its filters along.
			if err := netlink.FilterDel(filters[i]); err != nil && !errors.Is(err, unix.ENODEV) {
				return fmt.Errorf("delete filter: %w", err)
			}
		}
	}
	return nil
}

// Filters lists an interface's clsact filters on this hook, in the order in which they run.
func (h Hook) Filters(index int) ([]netlink.Filter, error) {
	filters, err := netlink.FilterList(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: index}}, h.Parent)
	if err != nil {
		return nil, fmt.Errorf("list filters: %w", err)
	}
	return filters, nil
}

// CheckQdiscs fails if an interface has the old ingress qdisc, which would run our egress filter on ingress too.
func CheckQdiscs(index int) error {
	qdiscs, err := netlink.QdiscList(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: index}})
	if err != nil {
		return fmt.Errorf("list qdiscs: %w", err)
	}
	if slices.ContainsFunc(qdiscs, func(q netlink.Qdisc) bool { return q.Type() == "ingress" }) {
		return errors.New("the link has an ingress qdisc; replace that with clsact, or use Linux 6.6 or later")
	}
	return nil
}
