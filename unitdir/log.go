package unitdir

import (
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"

	"golang.org/x/time/rate"
)

// unitLog limits the rate of the log lines that one unit can cause.
type unitLog struct {
	log     *slog.Logger
	limit   *rate.Limiter
	dropped atomic.Int64
}

func newUnitLog(log *slog.Logger) *unitLog {
	return &unitLog{log: log, limit: rate.NewLimiter(logPerSecond, logBurst)}
}

func (l *unitLog) warn(message string, args ...any) {
	if !l.limit.Allow() {
		l.dropped.Add(1)
		return
	}
	if n := l.dropped.Swap(0); n > 0 {
		args = append(args, "lines_dropped", n)
	}
	l.log.Warn(message, args...)
}

func (l *unitLog) unknownSignal(name string) {
	l.warn("ignored an unknown signal", "name", fmt.Sprintf("%.64s", name), "known", strings.Join(signalNames, ","))
}

// Write logs the HTTP server's own errors.
func (l *unitLog) Write(line []byte) (int, error) {
	l.warn("socket error", "error", strings.TrimSpace(string(line)))
	return len(line), nil
}
