// Package disruption copies onto a Node, as annotations, two things about its end that no taint tells: that Karpenter
// waits to replace it, and that the cloud is taking its spot instance back. platform/view reads them.
//
// It makes no request in a cluster that has neither. It keeps no state, and has no lock.
package disruption
