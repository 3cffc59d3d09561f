// Package routes copies the cluster's Services, their endpoints and the nodes' addresses into the datapath and
// the checkpoint. It also follows what public endpoints depend on: the node's host, and the cluster's node ports.
//
// Nothing changes until every watch has delivered a complete list, so the routes of the checkpoint stay in force
// through an outage. There is no lock: only Run touches the routes, and the other methods read atomic values.
package routes
