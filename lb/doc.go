// Package lb loads, attaches and programs the datapath: the eBPF programs and nftables rules that docs/traffic.md
// describes. It knows units, Services and nodes as plain values, and nothing of Kubernetes or signals. "The set" is the
// units that take new flows.
//
// An agent calls [Open], replays what it knows through the Set methods, and calls [Datapath.Attach] and
// [Datapath.Run]. Once it has set the cluster's complete state, it calls [Datapath.Prune]. Open, Attach, Run
// and [Remove] act on the network namespace of the calling thread.
//
// All state stays in the kernel, so traffic keeps flowing while no agent runs. The maps are consistent after every
// single write, because packets read them all the time and the agent can be killed at any moment.
//
// The lock order is Datapath.sweepMu, Datapath.attachMu, Datapath.mu, slots.mu. A unit that only enters or leaves
// the set takes slots.mu alone, so it never waits for a large Service to be written.
package lb
