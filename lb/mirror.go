package lb

import (
	"errors"
	"fmt"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// A mirror is a BPF map that only the agent writes, with a copy of its entries. Reading takes no system
// call, and neither does a write that changes nothing.
type mirror[K, V comparable] struct {
	name    string
	m       *pinnedMap
	entries map[K]V
}

// adopt reads the entries that an earlier agent left in the named map.
func (m *mirror[K, V]) adopt(maps map[string]*pinnedMap, name string) error {
	*m = mirror[K, V]{name, maps[name], map[K]V{}}
	var key K
	var value V
	all := m.m.Iterate()
	for all.Next(&key, &value) {
		m.entries[key] = value
	}
	return all.Err()
}

func (m *mirror[K, V]) has(key K) bool {
	_, ok := m.entries[key]
	return ok
}

func (m *mirror[K, V]) set(key K, value V) error {
	if old, ok := m.entries[key]; ok && old == value {
		return nil
	}
	if size := m.m.MaxEntries(); len(m.entries) >= int(size) && !m.has(key) {
		if err := m.m.grow(4*size, m.copyTo); err != nil {
			return err
		}
	}
	if err := m.m.Put(new(key), new(value)); errors.Is(err, unix.E2BIG) || errors.Is(err, unix.ENOSPC) {
		return fmt.Errorf("%s is full at %d entries: %w", m.name, m.m.MaxEntries(), err)
	} else if err != nil {
		return fmt.Errorf("write %s: %w", m.name, err)
	}
	m.entries[key] = value
	return nil
}

func (m *mirror[K, V]) copyTo(other *ebpf.Map) error {
	for key, value := range m.entries {
		if err := other.Put(new(key), new(value)); err != nil {
			return err
		}
	}
	return nil
}

func (m *mirror[K, V]) delete(key K) error {
	if !m.has(key) {
		return nil
	}
	if err := ignoreMissing(m.m.Delete(new(key))); err != nil {
		return fmt.Errorf("write %s: %w", m.name, err)
	}
	delete(m.entries, key)
	return nil
}

func ignoreMissing(err error) error {
	if errors.Is(err, ebpf.ErrKeyNotExist) {
		return nil
	}
	return err
}
