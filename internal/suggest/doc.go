// Package suggest answers a mistyped word with the nearest valid choice.
//
// It has no state and no locks.
package suggest
