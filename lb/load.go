package lb

import (
	"errors"
	"fmt"
	"os"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/btf"
	"github.com/cilium/ebpf/features"
	"github.com/vishvananda/netlink"
)

const noConntrackWarning = "BPF cannot ask netfilter on this kernel, which takes Linux 6.0 and nf_conntrack: " +
	"a unit that speaks first after a long silence may be masqueraded"

// load loads the programs with the given maps, and reports whether they can query netfilter's conntrack.
func load(spec *ebpf.CollectionSpec, maps map[string]*ebpf.Map) (objs *ebpf.Collection, conntrack bool, err error) {
	// This comes first because, without privileges, the library's later probes would report an old kernel.
	if err := features.HaveProgramType(ebpf.SchedCLS); err != nil {
		return nil, false, fmt.Errorf("load programs: %w", withRemedy(err))
	}
	types := btf.NewCache()
	if _, err := types.Kernel(); err != nil {
		return nil, false, fmt.Errorf("read the kernel's types: %w; use a kernel built with CONFIG_DEBUG_INFO_BTF", err)
	}
	conntrack = haveConntrack(types)
	if !conntrack {
		// A node that has just booted may not have loaded the module yet. Any conntrack request loads it.
		_, _ = netlink.ConntrackTableList(netlink.ConntrackExpectTable, netlink.FAMILY_V4)
		conntrack = haveConntrack(types)
	}
	retval := features.HaveProgramHelper(ebpf.CGroupSockAddr, asm.FnSetRetval) == nil
	if err := errors.Join(spec.Variables["have_conntrack"].Set(conntrack), spec.Variables["have_set_retval"].Set(retval)); err != nil {
		return nil, false, err
	}
	objs, err = ebpf.NewCollectionWithOptions(spec, ebpf.CollectionOptions{MapReplacements: maps, Cache: types})
	if err != nil {
		return nil, false, fmt.Errorf("load programs: %w", withRemedy(err))
	}
	return objs, conntrack, nil
}

func haveConntrack(types *btf.Cache) bool {
	spec, err := types.Module("nf_conntrack")
	if err != nil {
		spec, err = types.Kernel()
	}
	var fn *btf.Func
	return err == nil && spec.TypeByName("bpf_ct_change_timeout", &fn) == nil
}

func withRemedy(err error) error {
	var rejected *ebpf.VerifierError
	switch {
	case errors.Is(err, ebpf.ErrNotSupported), errors.As(err, &rejected) && len(rejected.Log) > 0:
		return fmt.Errorf("%w; use Linux 6.1 or later, with BPF for tc and cgroups", err)
	case errors.Is(err, os.ErrPermission):
		return fmt.Errorf("%w; run as root, in a privileged container", err)
	}
	return err
}
