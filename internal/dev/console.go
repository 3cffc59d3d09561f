package dev

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"
	"time"

	"zaroz.dev/zaroz/internal/suggest"
	"zaroz.dev/zaroz/unitdir"
)

// console prints our lines, marked so that they stand out from the program's.
// As a slog.Handler it prints the directory's log in the same form.
type console struct {
	mu  sync.Mutex
	out io.Writer
}

func (c *console) printf(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, _ = fmt.Fprintf(c.out, "zaroz: "+format+"\n", args...) // there is nowhere to report a failure
}

func (c *console) Handle(_ context.Context, r slog.Record) error {
	parts := []string{r.Message}
	r.Attrs(func(a slog.Attr) bool {
		switch a.Key {
		case "name":
			parts = []string{suggest.Unknown("signal", a.Value.String(), unitdir.SignalNames()).Error()}
			return false
		case "signal", "error":
			parts = append(parts, a.Value.String())
		default:
			parts = append(parts, a.String())
		}
		return true
	})
	c.printf("%s", strings.Join(parts, ": "))
	return nil
}

func (c *console) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }

func (c *console) WithAttrs([]slog.Attr) slog.Handler { return c }

func (c *console) WithGroup(string) slog.Handler { return c }

var explanations = map[unitdir.Reason]string{
	unitdir.ReasonShutDown:        "it has shut down",
	unitdir.ReasonDraining:        "it is draining",
	unitdir.ReasonWaitingForReady: "it has not said ready",
	unitdir.ReasonNotAccepting:    "it is not accepting",
	unitdir.ReasonAllocated:       "it is allocated",
	unitdir.ReasonBusy:            "it is busy",
}

// signalName returns the signal that led from one state to the next, or "" if none did.
func signalName(was, is unitdir.Signals) string {
	said := func(before, now time.Time) bool { return !now.Equal(before) && !now.IsZero() }
	switch {
	case is.Shutdown && !was.Shutdown:
		return "shutdown"
	case said(was.Said.Ready, is.Said.Ready):
		return "ready"
	case said(was.Said.Accepting, is.Said.Accepting) || is.Full != was.Full:
		return fmt.Sprintf("accepting=%t", !is.Full)
	case said(was.Said.Activity, is.Said.Activity) || is.Activity != was.Activity:
		return string(is.Activity)
	}
	return ""
}
