// Package unit runs the node's units. A Manager starts a loop for each pod that mounts /zaroz, and that loop keeps
// the datapath, the checkpoint and the files in line with the unit's record until the pod has finished.
//
// Every change to a record is applied in one order (apply.go): to the datapath, because players wait for that;
// then to the checkpoint; then to the unit's files, so that a program never reads what a crash could take back.
// The unit's loop tells the API server afterwards, and repeats whatever has failed.
//
// The agent's lock order is:
//
//  1. the lock that a unitdir.Dir holds while it applies signals
//  2. the unit's lock
//  3. the locks of lb, players, ports, apihealth, and the one on a unitdir.Dir's files
//
// So Dir.Flush, Reset, ClearActivity, Decide and Close are never called under a unit's lock. No other lock is taken
// under the Manager's, or under the csiGate's.
package unit
