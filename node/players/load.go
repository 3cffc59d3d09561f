package players

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/btf"

	"zaroz.dev/zaroz/bpf"
	"zaroz.dev/zaroz/internal/bpfutil"
)

const (
	programName = "zaroz_players"
	tableMap    = "zaroz_pod"
	wakeupsMap  = "zaroz_wakeups"
)

// The names in Config.PinDir, and in a pod's folder there.
const (
	wakeupsPin = "wakeups"
	podPrefix  = "pod-"     // and the pod's ID
	tablePin   = "table-v1" // A change to the layout of struct pod takes a new number.
	linkPrefix = "link-"    // and the link's index and direction
)

// relocatedSpec applies the program's CO-RE relocations once. The library would apply them for each pod,
// and so either parse the kernel's BTF each time or keep it in memory.
func relocatedSpec() (*ebpf.CollectionSpec, error) {
	spec, err := bpf.LoadPlayers()
	if err != nil {
		return nil, err
	}
	kernel, err := btf.LoadKernelSpec()
	if err != nil {
		return nil, err
	}
	program := spec.Programs[programName]
	for i := range program.Instructions {
		instruction := &program.Instructions[i]
		relocation := btf.CORERelocationMetadata(instruction)
		if relocation == nil {
			continue
		}
		fixups, err := btf.CORERelocate([]*btf.CORERelocation{relocation}, []*btf.Spec{kernel}, spec.ByteOrder, spec.Types.TypeID)
		if err != nil {
			return nil, err
		}
		if err := fixups[0].Apply(instruction); err != nil {
			return nil, err
		}
		instruction.Metadata = asm.Metadata{}
	}
	return spec, nil
}

// load returns the table that is pinned in a pod's folder, or a new one, and a program that writes to it.
func (m *Monitor) load(dir string) (*table, *ebpf.Program, error) {
	pinned, err := bpfutil.OpenMap(filepath.Join(dir, tablePin), m.spec.Maps[tableMap])
	if err != nil {
		return nil, nil, fmt.Errorf("open the table: %w", err)
	}
	defer pinned.Close()
	var objects bpf.PlayersPrograms
	options := ebpf.CollectionOptions{MapReplacements: map[string]*ebpf.Map{tableMap: pinned, wakeupsMap: m.wakeups}}
	if err := m.spec.Copy().LoadAndAssign(&objects, &options); err != nil {
		return nil, nil, fmt.Errorf("load the program: %w", err)
	}
	t, err := mapTable(pinned)
	if err != nil {
		return nil, nil, errors.Join(fmt.Errorf("map the table: %w", err), objects.Close())
	}
	return t, objects.ZarozPlayers, nil
}

// pinnedNamespace returns the namespace that a pod's folder belongs to, and whether it has clsact filters.
func pinnedNamespace(dir string) (ns namespace, clsact bool, err error) {
	m, err := ebpf.LoadPinnedMap(filepath.Join(dir, tablePin), nil)
	if err != nil {
		return ns, false, err
	}
	defer m.Close()
	var pod bpf.PlayersPod
	err = m.Lookup(uint32(0), &pod)
	return namespace{cookie: pod.NetnsCookie, inode: pod.NetnsInode}, pod.Clsact != 0, err
}
