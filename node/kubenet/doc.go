// Package kubenet converts the addresses and protocols of Kubernetes objects to the datapath's types.
//
// It has no state and no locks.
package kubenet
