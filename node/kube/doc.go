// Package kube is the agent's connection to the API server: it watches objects, probes the server's health, and
// writes each unit's state to its Unit, its Allocations and its pod.
//
// Nothing on the way of a signal waits for this package. A Reporter compares the latest state with what the
// cluster has and writes the difference, so writes never queue up, and a failed one is simply worked out again.
//
// A Cache's lock is never held while a unit's lock is taken. A Reporter has no lock: one goroutine uses it, and
// the one write that runs beside others changes only what it remembers of the pod.
package kube
