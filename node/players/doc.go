// Package players tells how many players each pod of a node has. docs/players.md has the rules.
//
// Each pod gets its own copy of bpf/src/players.c on the links inside its network namespace, and its own
// table of flows. Both are pinned, so flows are recorded while no agent runs. The program only notes that
// a TCP connection opened or closed: which ones are open is read from the kernel's list of sockets.
//
// The lock order is watch.mu, then Monitor.mu.
package players
