// Package endpoints writes the EndpointSlices of the Services that lead to units, and keeps autoscalers off the
// nodes that relay their flows. Only the leader runs its loops, and it has no locks.
//
// A unit that may have players is never missing from the slices, not even between two writes, or kube-proxy would drop
// its flows. For the same reason a unit that is serving stays so, unless its Service is ready-only.
package endpoints
