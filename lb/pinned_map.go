package lb

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/cilium/ebpf"

	"zaroz.dev/zaroz/internal/bpfutil"
)

// outerPrefix begins the name of the array through which the programs find a GROWING_MAP of bpf/src/base.h.
const outerPrefix = "zaroz_to_"

func outerName(name string) string { return outerPrefix + strings.TrimPrefix(name, "zaroz_") }

// firstSize returns the size with which a map that can grow is created.
func firstSize(name string) uint32 {
	switch name {
	case "zaroz_affinity", "zaroz_shortcuts":
		return 1 // until beginUse
	case "zaroz_new_flows":
		return lruSize(16384)
	}
	return 1024
}

// lruSize returns a size of at least the given one, at which an LRU map evicts nothing until it is half full. Each
// CPU keeps up to 128 free entries to itself.
func lruSize(least uint32) uint32 { return max(least, 2*128*uint32(ebpf.MustPossibleCPU())) }

// A pinnedMap is a map that outlives the agent. The kernel allocates a hash map's buckets, and all entries of an
// LRU map, at once. So the large ones start small, and are replaced by larger ones under the running programs.
type pinnedMap struct {
	*ebpf.Map
	path  string
	spec  *ebpf.MapSpec // with the size to which it may grow
	outer *ebpf.Map     // nil if it cannot grow
}

func openPinnedMap(dir, name string, specs map[string]*ebpf.MapSpec) (_ *pinnedMap, err error) {
	m, first := &pinnedMap{path: filepath.Join(dir, name), spec: specs[name].Copy()}, specs[name].Copy()
	outer := specs[outerName(name)]
	if outer != nil {
		first.MaxEntries = min(first.MaxEntries, firstSize(name))
		// Linux 6.1 takes a map with types only into an array whose template has types too.
		outer.InnerMap.Key, outer.InnerMap.Value = first.Key, first.Value
	}
	if m.Map, err = bpfutil.OpenMap(m.path, first); err == nil && outer != nil {
		if m.outer, err = bpfutil.OpenMap(filepath.Join(dir, outerName(name)), outer); err == nil {
			err = m.publish()
		}
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", name, withRemedy(err)), m.close())
	}
	return m, nil
}

// publish makes the programs use the pinned map. They do already, unless it is new or an agent died in grow.
func (m *pinnedMap) publish() error {
	info, err := m.Info()
	if err != nil {
		return err
	}
	// Looking first pays, because the write waits for every running program.
	var used ebpf.MapID
	if id, _ := info.ID(); m.outer.Lookup(uint32(0), &used) == nil && used == id {
		return nil
	}
	return m.outer.Put(uint32(0), m.Map)
}

func (m *pinnedMap) canGrow() bool { return m.outer != nil && m.MaxEntries() < m.spec.MaxEntries }

// grow replaces the map by one of the given size, or of its limit, which fill has filled. It does nothing at the
// limit. The caller keeps the map's other users in this process out.
func (m *pinnedMap) grow(size uint32, fill func(larger *ebpf.Map) error) error {
	if !m.canGrow() {
		return nil
	}
	spec := m.spec.Copy()
	spec.MaxEntries = min(size, spec.MaxEntries)
	larger, err := ebpf.NewMap(spec)
	if err == nil {
		err = fill(larger)
	}
	if err == nil {
		err = replacePin(m.path, larger)
	}
	if err == nil {
		if err = m.outer.Put(uint32(0), larger); err == nil {
			m.Map, larger = larger, m.Map
		}
	}
	if err = errors.Join(err, larger.Close()); err != nil {
		return fmt.Errorf("grow %s to %d entries: %w", spec.Name, spec.MaxEntries, err)
	}
	return nil
}

// beginUse gives a size to a map that the programs fill, unless they have had a use for it before.
func (m *pinnedMap) beginUse(size uint32) error {
	if m.MaxEntries() > 1 {
		return nil
	}
	return m.grow(size, func(*ebpf.Map) error { return nil })
}

// replacePin pins a map in place of another, in one step.
func replacePin(path string, m *ebpf.Map) error {
	staged := path + "_resized"
	return errors.Join(os.RemoveAll(staged), m.Pin(staged), os.Rename(staged, path))
}

func (m *pinnedMap) close() error { return errors.Join(m.Close(), m.outer.Close()) }
