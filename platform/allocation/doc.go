// Package allocation gives units to Allocations. An allocation takes four writes: the Allocation is created with a
// candidate, the offer goes into that Unit's spec, the node answers in the Unit's status, and the Allocation's status
// confirms it. The replica that serves an HTTPS request takes these steps itself (request.go). The leader takes
// them for all other Allocations (loop.go), and cleans up after both (release.go).
//
// No unit is given out twice and no id gets two units, however many replicas run. That rests on resource versions
// alone, and what a replica remembers only saves writes. The one lock is the picker's, which is taken before a store's.
package allocation
