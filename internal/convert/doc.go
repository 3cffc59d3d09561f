// Package convert is zaroz convert, which turns Agones' Fleets, GameServers and FleetAutoscalers into Workloads.
// docs/convert.md has its rules. The defaults that it fills in are those of Agones' commit b19d5fe78.
//
// It edits YAML nodes and not Go types, so a pod template keeps its comments, its order and the fields that this build
// does not know. Each field of Agones is carried over or gets a note. The package does no I/O.
package convert
