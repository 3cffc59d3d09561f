// Package lb loads, attaches and programs the eBPF datapath. It knows units, Services and nodes as
// plain values, and nothing of Kubernetes or signals.
//
// All state is pinned, so traffic flows on while no process holds a [Datapath]. An agent starts with
// [Open], replays what it knows through the Set methods, and calls [Datapath.Attach] and
// [Datapath.Run]. Once it has set the cluster's complete state, it calls [Datapath.Prune].
//
// Open, Attach, Run and Remove act on the network namespace of the calling thread.
package lb
