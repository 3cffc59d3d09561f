package lb

import "zaroz.dev/zaroz/bpf"

// addList numbers the backends from 0, and returns how many there are.
func (e entries) addList(route bpf.ZarozRoute, kind bpf.ZarozBackendKind, backends []bpf.ZarozBackend, present map[bpf.ZarozBackendKey]bpf.ZarozBackend) uint32 {
	key := func(i int) bpf.ZarozBackendKey {
		return bpf.ZarozBackendKey{List: route.List, Index: uint64(i), Kind: kind}
	}
	for i, b := range arrange(backends, func(i int) (bpf.ZarozBackend, bool) { b, ok := present[key(i)]; return b, ok }) {
		e.backends[key(i)] = b
		if route.Affinity > 0 {
			e.backends[bpf.ZarozBackendKey{List: route.List, Index: b.Id, Kind: bpf.ZarozBackendKindMEMBER}] = b
		}
	}
	return uint32(len(backends))
}

// arrange orders items so that as many as possible stay where they are now. One that joins or
// leaves a list of any length then costs one write.
func arrange[T comparable](items []T, now func(int) (T, bool)) []T {
	unplaced := make(map[T]int, len(items))
	for _, item := range items {
		unplaced[item]++
	}
	list := make([]T, len(items))
	var holes []int
	for i := range list {
		if item, ok := now(i); ok && unplaced[item] > 0 {
			list[i] = item
			unplaced[item]--
		} else {
			holes = append(holes, i)
		}
	}
	for _, item := range items {
		if unplaced[item] > 0 {
			list[holes[0]], holes = item, holes[1:]
			unplaced[item]--
		}
	}
	return list
}
