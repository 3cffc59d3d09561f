// Package longpoll reads the parameter wait, which a unit's socket and the HTTPS API share.
//
// It has no state and no locks.
package longpoll
