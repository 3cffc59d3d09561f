package lb

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// A table mirrors a BPF map whose values name their owners. When several want one key, the first
// has it, and the next gets it when that one lets go.
type table[K, V comparable] struct {
	name    string
	m       *ebpf.Map
	ownerOf func(V) owner
	claims  map[K][]V // the first is in the kernel
	keys    map[owner]map[K]struct{}
}

func (t *table[K, V]) adopt(all map[string]*ebpf.Map, name string, ownerOf func(V) owner) error {
	*t = table[K, V]{name, all[name], ownerOf, map[K][]V{}, map[owner]map[K]struct{}{}}
	var (
		key   K
		value V
	)
	entries := t.m.Iterate()
	for entries.Next(&key, &value) {
		t.record(key, []V{value}, ownerOf(value))
	}
	return entries.Err()
}

func (t *table[K, V]) record(key K, claims []V, o owner) {
	t.claims[key] = claims
	if t.keys[o] == nil {
		t.keys[o] = map[K]struct{}{}
	}
	t.keys[o][key] = struct{}{}
}

// get returns what the kernel has.
func (t *table[K, V]) get(key K) (value V, ok bool) {
	if claims := t.claims[key]; len(claims) > 0 {
		return claims[0], true
	}
	return value, false
}

func (t *table[K, V]) place(o owner, key K) int {
	return slices.IndexFunc(t.claims[key], func(v V) bool { return t.ownerOf(v) == o })
}

// put adds or changes the owner's entries.
func (t *table[K, V]) put(o owner, want map[K]V) error {
	for key, value := range want {
		claims, at := t.claims[key], t.place(o, key)
		if len(claims) == 0 || at == 0 && claims[0] != value {
			if err := t.m.Put(&key, &value); err != nil {
				return t.explain(err)
			}
		}
		if at < 0 {
			t.record(key, append(claims, value), o)
		} else {
			claims[at] = value
		}
	}
	return nil
}

// trim removes the owner's entries that are not wanted.
func (t *table[K, V]) trim(o owner, want map[K]V) error {
	for key := range t.keys[o] {
		if _, ok := want[key]; ok {
			continue
		}
		claims, at := t.claims[key], t.place(o, key)
		if len(claims) == 1 {
			if err := ignoreMissing(t.m.Delete(&key)); err != nil {
				return t.explain(err)
			}
			delete(t.claims, key)
		} else {
			if at == 0 {
				if err := t.m.Put(&key, &claims[1]); err != nil {
					return t.explain(err)
				}
			}
			t.claims[key] = slices.Delete(claims, at, at+1)
		}
		delete(t.keys[o], key)
	}
	if len(t.keys[o]) == 0 {
		delete(t.keys, o)
	}
	return nil
}

func (t *table[K, V]) owners() []owner { return slices.Collect(maps.Keys(t.keys)) }

func (t *table[K, V]) explain(err error) error {
	if errors.Is(err, unix.E2BIG) || errors.Is(err, unix.ENOSPC) {
		return fmt.Errorf("%s is full at %d entries: %w", t.name, t.m.MaxEntries(), err)
	}
	return fmt.Errorf("write %s: %w", t.name, err)
}

func ignoreMissing(err error) error {
	if errors.Is(err, ebpf.ErrKeyNotExist) {
		return nil
	}
	return err
}
