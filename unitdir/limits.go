package unitdir

import (
	"time"

	"golang.org/x/time/rate"
)

// What a unit's file system needs. It is sized in pages, because a tmpfs gives each file at least one, and some arm64
// kernels have pages of 64 KiB. There is an inode for each version of the four files, and some for the program.
const (
	MinPages  = 1024
	MinInodes = 4*recentVersions + 512
)

// What one unit may cost. docs/contract.md states these figures.
const (
	maxValue       = 1 << 10
	maxBody        = 1 << 20 // how much of a request's body is read so that its sender gets the answer
	maxHeader      = 8 << 10
	maxConnections = 64
	requestTimeout = 10 * time.Second
	idleTimeout    = 2 * time.Minute

	// Requests above this rate are slowed and never refused, since the one refused
	// might be the accepting=false that counts.
	ratePerSecond = 1000
	rateBurst     = 2000
	// A unit that writes signal files above that rate is flooding, until floodCooldown after it stops.
	// Its files are then read once in each floodInterval, since only the last value of a signal counts.
	floodInterval = 20 * time.Millisecond
	floodCooldown = time.Second

	logPerSecond = 0.2
	logBurst     = 20

	// tempFileLifetime is how long a temporary file in signals/ may wait for its rename.
	tempFileLifetime = 10 * time.Second
)

func newLimiter() *rate.Limiter { return rate.NewLimiter(ratePerSecond, rateBurst) }
