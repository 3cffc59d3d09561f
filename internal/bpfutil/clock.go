package bpfutil

import (
	"time"

	"golang.org/x/sys/unix"
)

// Now reads the clock that programs read with bpf_ktime_get_coarse_ns.
func Now() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC_COARSE, &now) // It fails only for an unknown clock.
	return time.Duration(now.Nano())
}
