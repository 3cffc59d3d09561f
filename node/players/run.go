package players

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cilium/ebpf/ringbuf"
	"golang.org/x/sync/errgroup"
)

// pollInterval is how often the pods that have flows are counted.
const pollInterval = 500 * time.Millisecond

// Run calls changed whenever a pod's Count has changed, until ctx ends. That is at once for a pod's
// first player. changed may call the Monitor's methods, and holds up the other pods while it runs.
func (m *Monitor) Run(ctx context.Context, changed func(id string)) error {
	reader, err := ringbuf.NewReader(m.wakeups)
	if err != nil {
		return fmt.Errorf("wait for players: %w", err)
	}
	woken := make(chan *watch)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return m.readWakeups(ctx, reader, woken) })
	group.Go(func() error {
		m.poll(ctx, woken, changed)
		return reader.Close()
	})
	return group.Wait()
}

func (m *Monitor) readWakeups(ctx context.Context, reader *ringbuf.Reader, woken chan<- *watch) error {
	for {
		record, err := reader.Read()
		if errors.Is(err, ringbuf.ErrClosed) {
			return nil
		} else if err != nil {
			return fmt.Errorf("wait for players: %w", err)
		}
		m.mu.Lock()
		w := m.byCookie[binary.NativeEndian.Uint64(record.RawSample)]
		m.mu.Unlock()
		if w != nil {
			select {
			case woken <- w:
			case <-ctx.Done():
			}
		}
	}
}

// poll looks at one watch at a time, and lets those that were woken go ahead of the others.
func (m *Monitor) poll(ctx context.Context, woken <-chan *watch, changed func(id string)) {
	var next <-chan time.Time // nil while no watch is active
	look := func(w *watch) {
		news, active := m.look(w)
		if news {
			changed(w.id)
		}
		if active && next == nil {
			next = time.After(pollInterval)
		}
	}
	for {
		select {
		case <-ctx.Done():
			return
		case w := <-woken:
			look(w)
			continue
		case <-m.due:
		case <-next:
			next = nil
		}
		m.mu.Lock()
		active := slices.Collect(maps.Keys(m.active))
		m.mu.Unlock()
		for _, w := range active {
			select {
			case first := <-woken:
				look(first)
			default:
			}
			look(w)
		}
	}
}

// look counts a pod's players, and asks its program for a wake-up if there are none. It reports whether
// the Count has changed, and whether the watch needs another look.
func (m *Monitor) look(w *watch) (news, active bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	count := w.count()
	if t := w.table; t != nil {
		// A player who came just before the request sent no wake-up, so one more look follows it.
		asked := count.Players == 0 && atomic.SwapUint32(&t.Armed, 1) == 0
		if asked {
			count = w.count()
		}
		active = asked || count.Players > 0 || w.tcp.unsettled(t) || count.Unsure && !w.failed
	}
	news, w.reported = count != w.reported && !w.gone, count
	m.mu.Lock()
	defer m.mu.Unlock()
	if active {
		m.active[w] = struct{}{}
	} else {
		delete(m.active, w)
	}
	return news, active
}

// activate has Run look at a watch soon.
func (m *Monitor) activate(w *watch) {
	m.mu.Lock()
	m.active[w] = struct{}{}
	m.mu.Unlock()
	select {
	case m.due <- struct{}{}:
	default:
	}
}
