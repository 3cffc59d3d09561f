package lb

import (
	"errors"
	"fmt"
	"os"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
	"github.com/cilium/ebpf/features"
)

// load loads the programs with the given maps. They call into the module nf_conntrack, which the nftables rules load.
func load(spec *ebpf.CollectionSpec, maps map[string]*ebpf.Map) (*ebpf.Collection, error) {
	// This comes first because, without privileges, the library's later probes would report an old kernel.
	if err := features.HaveProgramType(ebpf.SchedCLS); err != nil {
		return nil, fmt.Errorf("load programs: %w", withRemedy(err))
	}
	for name := range spec.Maps {
		if spec.Maps[outerName(name)] != nil {
			delete(spec.Maps, name) // The programs refer only to the outer map.
		}
	}
	types := btf.NewCache()
	if _, err := types.Kernel(); err != nil {
		return nil, fmt.Errorf("read the kernel's types: %w; use a kernel built with CONFIG_DEBUG_INFO_BTF", err)
	}
	objs, err := ebpf.NewCollectionWithOptions(spec, ebpf.CollectionOptions{MapReplacements: maps, Cache: types})
	if err != nil {
		return nil, fmt.Errorf("load programs: %w", withRemedy(err))
	}
	return objs, nil
}

func withRemedy(err error) error {
	var rejected *ebpf.VerifierError
	switch {
	case errors.Is(err, ebpf.ErrNotSupported), errors.As(err, &rejected) && len(rejected.Log) > 0:
		return fmt.Errorf("%w; use Linux 6.1 or later, with BPF for tc and cgroups, and BTF for nf_conntrack", err)
	case errors.Is(err, os.ErrPermission):
		return fmt.Errorf("%w; run as root, in a privileged container", err)
	}
	return err
}
