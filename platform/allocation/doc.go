// Package allocation gives units to Allocations, and sees their matches to the end.
//
// An allocation takes two writes to one object. The Allocation is created with a candidate, which is the offer, and
// that unit's node answers in its status. The node then writes the unit's files, and reports the match in the Unit's
// status, which is what a caller's 200 waits for. The replica that serves an HTTPS request takes the controller's
// steps itself (request.go). The leader takes them for all other Allocations (loop.go), and cleans up after both
// (release.go). Each offer, backfill and release first waits for its turn (queue.go, turns.go), so that a burst waits
// here, in order, and not in the API server.
//
// No unit is given out twice, because its node accepts one offer at a time. No id gets two units, however many
// replicas run, and that rests on resource versions alone. What a replica remembers only saves writes. The picker,
// the queues and the counters each have a lock, which is taken before a store's.
package allocation
