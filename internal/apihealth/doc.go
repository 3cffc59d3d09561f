// Package apihealth tracks whether the Kubernetes API server answers. The agent and the controller each feed a
// Tracker from a probe, because a watch on a frozen server looks like a watch on a quiet cluster.
//
// A Tracker's lock is never held while other code runs.
package apihealth
