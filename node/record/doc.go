// Package record holds all that the agent knows of one unit, and the rules on it as pure functions.
//
// Six sources change a Record: the program's signals, the container runtime, the pod, the Unit object, the
// Allocations and the players. The unit's map entry, its files and its status are computed from the Record alone
// (views.go). The Record is the only owner of the signals.
//
// A Record is also the unit's checkpoint, so its JSON names are a stored format. Its slices, maps and pointers are
// replaced and never edited, so a shallow copy is a snapshot. There is no lock here: package unit guards a Record.
package record
