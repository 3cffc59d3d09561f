// Package doctor is `zaroz doctor` outside an agent's pod.
//
// [Inspect] reads a cluster's settings, and pure functions compare them with what Zaroz needs there.
//
// With --traffic the command proves an install by sending flows through it.
// [Run] starts a unit and a host-network pod on each node, and drives both through their standard input. The nodes form
// a ring in which each is the next one's outside client, so the work grows with their number and no faster. The plan
// of the flows and the diagnosis are pure functions.
//
// A run writes only objects that it has created. A Job with a deadline owns them all, so Kubernetes removes them even
// if the command is killed. No lock outlasts a call.
package doctor
