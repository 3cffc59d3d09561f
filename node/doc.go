// Package node is `zaroz agent`. It only wires its parts together:
//
//   - record is a unit's state, and the rules on it as pure functions
//   - unit runs a loop for each unit, which applies changes to the datapath, the checkpoint and the unit's files
//   - kube watches the API server and reports to it
//   - cri follows the units' containers, and players counts their players
//   - routes puts Services into the datapath, and ports hands out public ports
//   - mounts and csi bring /zaroz to a pod, and checkpoint stores the state
//   - handover passes the node from one agent to the next, and metrics reports to Prometheus
//
// No part imports this package. Where a part has to call back into one that is above it, it is handed a function.
// Package unit states the lock order.
package node
