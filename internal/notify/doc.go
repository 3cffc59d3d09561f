// Package notify wakes a loop that has work to do.
//
// A Notifier is a channel, so it has no lock and may be notified under any.
package notify
