// Package suggest answers a mistyped word with the nearest valid choice, if one is near.
//
// It has no state and no locks.
package suggest
