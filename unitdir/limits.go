package unitdir

import "time"

const (
	// MinBytes is the size that a unit's file system needs.
	MinBytes = 4 << 20
	// MinInodes is the number of inodes that a unit's file system needs: one for
	// each version of the four files, and some for the program.
	MinInodes = 4*recentVersions + 512
)

// What one unit may cost. docs/contract.md states these figures.
const (
	maxValue = 1 << 10
	// maxBody is how much of a request's body is read so that its sender gets the answer.
	maxBody        = 1 << 20
	maxHeader      = 8 << 10
	maxConnections = 64
	requestTimeout = 10 * time.Second
	idleTimeout    = 2 * time.Minute

	// Requests and the reading of signal files are slowed to this pace and never
	// refused, since the one refused might be the accepting=false that counts.
	pacePerSecond = 1000
	paceBurst     = 2000
	// floodRound is the pause before each reading of a flooding unit's files. Only the last value of
	// each signal counts, so reading them more often would just take time from the neighbours.
	floodRound = 20 * time.Millisecond

	logPerSecond = 0.2
	logBurst     = 20

	// strayLife is how long a temporary file in signals/ may wait for its rename.
	strayLife = 10 * time.Second
)
