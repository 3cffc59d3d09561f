package kube

import (
	"context"
	"time"

	"golang.org/x/time/rate"
)

// These limit the writes that one unit's signals and players can cause, per second and in a burst. etcd stores
// the whole object for each write, so bytes count too. Past a limit, the latest state is written a little later.
const (
	writeRate  = 10
	writeBurst = 20
	byteRate   = 8 << 10
	byteBurst  = 512 << 10
	// byteDebt is how far urgent writes may overdraw the bytes.
	byteDebt = 256 << 10
)

// write is one call to the API server.
type write struct {
	send    func(context.Context) error
	bytes   int
	urgency urgency
	// concurrent says that the writes after this one do not wait for it.
	concurrent bool
}

// urgency says what happens to a write when the unit's bytes are used up.
type urgency int

const (
	// routine writes wait.
	routine urgency = iota
	// urgent writes, such as that the unit is full, go ahead within byteDebt.
	urgent
	// mandatory writes always go ahead. A program cannot repeat one without a routine write in between.
	mandatory
	// unmetered writes answer a caller, who sets their pace. They do not count.
	unmetered
)

// budget holds one unit to those limits.
type budget struct{ writes, bytes *rate.Limiter }

func newBudget() budget {
	return budget{rate.NewLimiter(writeRate, writeBurst), rate.NewLimiter(byteRate, byteBurst)}
}

// take pays for a write and returns zero, or says how long the write has to wait.
func (b budget) take(w write, now time.Time) time.Duration {
	if w.urgency == unmetered {
		return 0
	}
	short := -b.bytes.TokensAt(now)
	if w.urgency == urgent {
		short -= byteDebt
	}
	if short > 0 && w.urgency != mandatory {
		return time.Duration(short/byteRate*float64(time.Second)) + time.Millisecond
	}
	if !b.writes.AllowN(now, 1) {
		return time.Second / writeRate
	}
	b.bytes.ReserveN(now, min(w.bytes, byteBurst))
	return 0
}

// refund gives back the bytes of a write that the API server did not store.
func (b budget) refund(w write, now time.Time) { b.bytes.ReserveN(now, -min(w.bytes, byteBurst)) }
