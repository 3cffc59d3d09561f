// Package workload carries out the plans for Workloads and Units. The loop Pools creates, drains and deletes the
// Units of each pool. The loop Units gives each Unit its pod and its volumes, and ends the pod when that is due.
//
// Only the leader runs these loops, and never twice at once for one key. What they keep in memory only paces or
// saves requests, so a new leader can do without it. No lock is held during a request.
package workload
