// Package plan makes the controller's decisions: ForPool says how many units to start and which to drain, ForUnit
// and ForAllocation give an object's next step, and Best picks the unit for an allocation. Each is a pure function
// of its arguments, the time included, so the package has no state and no locks. What a rollout has to remember is in
// the Workload's status.
//
// The objects that a decision rests on may be stale. Two things make that safe. A write fails unless its object is
// still the version that was seen. And the unit's node checks each offer, and each drain that depends on the unit's
// activity, against what it knows itself.
package plan
