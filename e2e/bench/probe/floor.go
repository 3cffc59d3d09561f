//go:build bench

package main

import (
	"errors"
	"fmt"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// floor does the least that any agent could do: it blocks in the kernel, trusts the file, and saves nothing.
func floor(folder, pin string) {
	set := must(ebpf.LoadPinnedMap(pin, nil))
	dir := must(unix.Open(folder, unix.O_DIRECTORY, 0))
	events := must(unix.InotifyInit1(0))
	must(unix.InotifyAddWatch(events, folder, unix.IN_CLOSE_WRITE))
	fmt.Println("watching")

	for buffer, value := make([]byte, 4096), make([]byte, set.ValueSize()); ; {
		_, err := unix.Read(events, buffer)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		check(err)
		file := must(unix.Openat(dir, "accepting", unix.O_RDONLY, 0))
		must(unix.Read(file, value[:1]))
		check(set.Put(uint32(0), value))
		check(errors.Join(unix.Close(file), unix.Unlinkat(dir, "accepting", 0)))
	}
}
