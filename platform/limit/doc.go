// Package limit keeps one client of the controller from using up what all of them need: connections, calls under
// way, and calls a second. Nothing here waits. Each type has one lock, which is never held while the caller's code runs.
package limit
