// Package bpfutil pins and attaches eBPF objects for the packages lb and players. What it pins or attaches
// outlives the process, and a program is replaced in one step, so no packet misses both the old and the new one.
// It has no state and no locks. Interface indexes are those of the calling thread's network namespace.
package bpfutil
