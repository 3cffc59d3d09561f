// Package ports hands out public ports, and reads the settings for them. The agent and local mode both use it.
//
// A number has at most one owner, whatever the protocol. A unit's ports keep their pattern: equal container numbers
// get one public number, and close ones keep their distance. The assignments are stored in the units' records.
// A Table's lock is never held while other packages run.
package ports
