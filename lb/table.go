package lb

import (
	"maps"
	"slices"
)

// A table is a mirror whose values name their owners. When several owners want one key, the first one
// has it, and the next one gets it when the first gives it up.
type table[K, V comparable] struct {
	mirror[K, V]
	ownerOf func(V) owner
	waiting map[K][]V            // the values of the owners that came later, oldest first
	keys    map[owner]map[K]bool // the keys that each owner has or waits for
}

func (t *table[K, V]) adopt(all map[string]*pinnedMap, name string, ownerOf func(V) owner) error {
	t.ownerOf, t.waiting, t.keys = ownerOf, map[K][]V{}, map[owner]map[K]bool{}
	err := t.mirror.adopt(all, name)
	for key, value := range t.entries {
		t.addKey(ownerOf(value), key)
	}
	return err
}

func (t *table[K, V]) addKey(o owner, key K) {
	if t.keys[o] == nil {
		t.keys[o] = map[K]bool{}
	}
	t.keys[o][key] = true
}

// put adds or changes the owner's entries.
func (t *table[K, V]) put(o owner, want map[K]V) error {
	for key, value := range want {
		if current, taken := t.entries[key]; !taken || t.ownerOf(current) == o {
			if err := t.set(key, value); err != nil {
				return err
			}
		} else if i := slices.IndexFunc(t.waiting[key], func(v V) bool { return t.ownerOf(v) == o }); i >= 0 {
			t.waiting[key][i] = value
		} else {
			t.waiting[key] = append(t.waiting[key], value)
		}
		t.addKey(o, key)
	}
	return nil
}

// trim removes the owner's entries that are not in want.
func (t *table[K, V]) trim(o owner, want map[K]V) (err error) {
	for key := range t.keys[o] {
		if _, ok := want[key]; ok {
			continue
		}
		queue := t.waiting[key]
		switch {
		case t.ownerOf(t.entries[key]) != o:
			queue = slices.DeleteFunc(queue, func(v V) bool { return t.ownerOf(v) == o })
		case len(queue) > 0:
			queue, err = queue[1:], t.set(key, queue[0])
		default:
			err = t.delete(key)
		}
		if err != nil {
			return err
		}
		if t.waiting[key] = queue; len(queue) == 0 {
			delete(t.waiting, key)
		}
		delete(t.keys[o], key)
	}
	if len(t.keys[o]) == 0 {
		delete(t.keys, o)
	}
	return nil
}

func (t *table[K, V]) owners() []owner { return slices.Collect(maps.Keys(t.keys)) }
