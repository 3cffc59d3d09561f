// Package notify wakes a loop that has work to do, and works out how long it may wait.
//
// A Notifier is a channel, so it has no lock and may be notified under any.
package notify
