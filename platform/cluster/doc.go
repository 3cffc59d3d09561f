// Package cluster is the controller's connection to the API server: a Store for each kind of object, the Loops that
// reconcile them, leader election, and the probe of the server's health. An outage makes nothing here fail for good.
//
// A Store shows this process's own writes at once, and a write fails unless its object is still the version that
// was read. Each Store has one lock, and no code holds the locks of two Stores.
package cluster
