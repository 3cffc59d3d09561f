// Package ports hands out the node's public ports.
//
// A port has at most one owner, and is never one that a socket of the host or a pod's hostPort uses at the time.
// The assignments are stored in the units' records. A Table's lock is never held while other packages run.
package ports
