// Package node is the agent. It joins the unit directories, the datapath and the cluster on one node.
//
// All that the agent knows of a unit is one record. Signals, the container runtime, the pod and the
// Unit object each change the record, and every change goes the same way: into the datapath, then
// into the checkpoint, then into the unit's files. A goroutine per unit tells the cluster afterwards,
// so nothing on that way waits for the API server.
package node
