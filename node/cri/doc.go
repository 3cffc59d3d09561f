// Package cri follows the units' containers through the container runtime, which knows of a restart before the API
// server does, and also in an outage. It only ever reads from the runtime.
//
// The kernel reports each exit through a pidfd. The runtime is polled for new containers, because containerd 1.6
// has no stream of events. There is no lock: only Watcher.Run touches the Watcher's state.
package cri
