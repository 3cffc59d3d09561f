// Package paging lists Kubernetes objects a page at a time.
//
// It has no state and no locks.
package paging
