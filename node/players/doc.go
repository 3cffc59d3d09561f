// Package players counts the players of each pod on a node. docs/players.md has the rules.
//
// Each pod gets its own copy of bpf/src/players.c on the links inside its network namespace, and its own
// table of flows. Both are pinned, so flows are recorded while no agent runs. The program only notes that
// a TCP connection opened or closed: which ones are open is read from the kernel's list of sockets.
//
// A [Count] is zero and sure only if the pod has no player at that moment. A pod without flows is not
// polled: its program wakes the agent for the first player.
//
// The lock order is watch.mu, then Monitor.mu. A table is shared with its program, and no lock keeps that out.
package players
