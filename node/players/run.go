package players

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/cilium/ebpf/ringbuf"
	"golang.org/x/sync/errgroup"
)

// pollInterval is how often the pods that have flows are counted.
const pollInterval = 500 * time.Millisecond

// Run calls changed whenever a pod's Count may differ from the last one returned, until ctx ends. A pod's first
// player is reported at once. Calls may overlap, and a slow one delays the reports for other pods.
func (m *Monitor) Run(ctx context.Context, changed func(id string)) error {
	reader, err := ringbuf.NewReader(m.wakeups)
	if err != nil {
		return fmt.Errorf("wait for players: %w", err)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return m.readWakeups(reader, changed) })
	group.Go(func() error {
		m.poll(ctx, changed)
		return reader.Close()
	})
	return group.Wait()
}

// readWakeups leaves the counting to poll, so that a pod with many sockets cannot delay another's first player.
func (m *Monitor) readWakeups(reader *ringbuf.Reader, changed func(id string)) error {
	for {
		record, err := reader.Read()
		if errors.Is(err, ringbuf.ErrClosed) {
			return nil
		} else if err != nil {
			return fmt.Errorf("wait for players: %w", err)
		}
		for _, w := range m.allWatches() {
			if w.cookie.Load() == binary.NativeEndian.Uint64(record.RawSample) {
				changed(w.id)
				m.activate(w)
			}
		}
	}
}

func (m *Monitor) poll(ctx context.Context, changed func(id string)) {
	var next <-chan time.Time // nil while no watch is active
	for {
		select {
		case <-ctx.Done():
			return
		case <-m.pollNow:
		case <-next:
			next = nil
		}
		for _, w := range m.allWatches() {
			// The flag is cleared first, so that a wake-up during the count is not lost.
			if !w.active.Swap(false) {
				continue
			}
			differs, active := w.recount()
			if differs {
				changed(w.id)
			}
			if active {
				w.active.Store(true)
			}
			if active && next == nil {
				next = time.After(pollInterval)
			}
		}
	}
}

// recount counts a pod's players, and asks its program for a wake-up if there are none. It reports whether
// the Count has changed, and whether the watch has to be polled again.
func (w *watch) recount() (differs, active bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	count := w.count()
	if t := w.table; t != nil {
		// A player who came just before Armed was set caused no wake-up, so the pod is counted once more.
		justArmed := count.Players == 0 && atomic.SwapUint32(&t.Armed, 1) == 0
		if justArmed {
			count = w.count()
		}
		active = justArmed || count.Players > 0 || w.tcp.handshakePending(t) || count.Unsure && w.err == nil
	}
	differs, w.reported = count != w.reported && !w.forgotten, count
	return differs, active
}

// activate makes Run poll a watch soon.
func (m *Monitor) activate(w *watch) {
	w.active.Store(true)
	m.pollNow.Notify()
}
