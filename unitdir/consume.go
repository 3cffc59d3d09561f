package unitdir

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"
)

// emptyDelay is how long an empty accepting file must stay empty to mean true,
// unless its writer is known to have finished.
const emptyDelay = 250 * time.Millisecond

var errUnfinished = errors.New("the file is still being written")

// signalFile is a signal's file that is waiting to be read.
type signalFile struct {
	name     string
	consumed bool // it has been moved from signals/ to spent/
	complete bool // its writer was seen to finish
}

func (f signalFile) samePath(o signalFile) bool { return f.name == o.name && f.consumed == o.consumed }

// queue holds the files to read, oldest first. However many events come, it has each path at most once.
type queue struct {
	mu         sync.Mutex
	files      []signalFile
	eventsLost bool
	floodedAt  time.Time // when the unit last wrote faster than the rate limit
}

// dropFunc reports whether a signal file that was written at that time is out of date.
type dropFunc func(name string, at time.Time) bool

func dropNothing(string, time.Time) bool { return false }

// onWritten queues a file, and has readQueue run on a goroutine of this unit.
func (d *Dir) onWritten(f signalFile) {
	if !slices.Contains(signalNames, f.name) {
		d.repairSoon()
		return
	}
	flooding := !d.limiter.Allow()
	d.queue.mu.Lock()
	d.queue.files = append(slices.DeleteFunc(d.queue.files, f.samePath), f)
	if flooding {
		d.queue.floodedAt = time.Now()
	}
	d.queue.mu.Unlock()
	d.reader.runWithin(0)
}

// onMovedAway makes a queue entry follow its file to spent/. Otherwise the next file
// of that name would pass for complete while it is half written.
func (d *Dir) onMovedAway(name string) {
	q, from, to := &d.queue, signalFile{name: name}, signalFile{name: name, consumed: true}
	q.mu.Lock()
	defer q.mu.Unlock()
	if slices.ContainsFunc(q.files, from.samePath) {
		q.files = slices.DeleteFunc(q.files, to.samePath)
		q.files[slices.IndexFunc(q.files, from.samePath)].consumed = true
	}
}

func (d *Dir) onEventsLost() {
	d.queue.mu.Lock()
	d.queue.eventsLost = true
	d.queue.mu.Unlock()
	d.reader.runWithin(0)
	d.repairSoon()
}

func (q *queue) flooding() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return time.Since(q.floodedAt) < floodCooldown
}

func (q *queue) takeAll() (files []signalFile, eventsLost bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	files, eventsLost = q.files, q.eventsLost
	q.files, q.eventsLost = nil, false
	return files, eventsLost
}

// putBack queues files again, ahead of newer ones.
func (q *queue) putBack(files []signalFile) {
	q.mu.Lock()
	defer q.mu.Unlock()
	files = slices.DeleteFunc(files, func(f signalFile) bool { return slices.ContainsFunc(q.files, f.samePath) })
	q.files = append(files, q.files...)
}

// readQueue is the reader task. It also repeats an Apply that failed.
func (d *Dir) readQueue() {
	if d.queue.flooding() {
		time.Sleep(floodInterval)
	}
	d.applyMu.Lock()
	defer d.applyMu.Unlock()
	d.events.catchUp()
	d.logFailure(d.consumeQueue(false, dropNothing))
	if d.applyFailed {
		d.logFailure(d.apply(d.config.Signals()))
	}
}

// consumeQueue applies the queued files in order, and with scan also those that no event
// has announced. Files that cannot be read yet are tried again later. The caller holds d.applyMu.
func (d *Dir) consumeQueue(scan bool, drop dropFunc) (failure error) {
	if d.closed {
		return ErrClosed
	}
	files, eventsLost := d.queue.takeAll()
	if scan || eventsLost {
		files = d.scan(files, eventsLost)
	}
	var retry []signalFile
	for i, f := range files {
		retry = slices.DeleteFunc(retry, func(older signalFile) bool { return older.name == f.name })
		if err := d.consume(&f, drop); errors.Is(err, errUnfinished) {
			retry = append(retry, f)
		} else if err != nil {
			// The later files wait too, or they would overtake this one.
			retry, failure = append(append(retry, f), files[i+1:]...), err
			break
		}
	}
	if len(retry) == 0 {
		d.backoff = 0
		return nil
	}
	// The kernel announces a close just before the writer lets go, so no further event may come.
	d.queue.putBack(retry)
	d.backoff = min(max(2*d.backoff, 100*time.Microsecond), retryDelay)
	d.reader.runWithin(d.backoff)
	return failure
}

// consume moves a file to spent/, notes that in f, and applies the signal. The file is never
// unlinked: the program may be opening it again at that moment, and its new value would be lost.
func (d *Dir) consume(f *signalFile, drop dropFunc) error {
	if !f.consumed {
		if moved, err := d.moveAside(*f); !moved {
			return err
		}
		f.consumed = true
	}
	info, err := d.root.Lstat(d.root.pathOf(*f))
	if err != nil {
		return ignoreMissing(err)
	}
	if err := checkSignalFile(info); err != nil {
		return d.reject(*f, err)
	}
	// A late event has an applied file read again, since it may show that idle came after busy
	// or the reverse. That does not hold for a file that has been overridden meanwhile.
	at, current := d.writtenAt[f.name]
	if !current && d.isStamped(*f, info) {
		return nil
	}
	if written := writeTime(*f, info); written.After(at) {
		at = written
	}
	if drop(f.name, at) {
		delete(d.writtenAt, f.name)
		return d.stamp(*f, info)
	}

	var content []byte
	err = d.readConsumed(*f, func(c []byte, now fs.FileInfo, exclusive bool) error {
		content, info = c, now
		if f.name == accepting && len(c) == 0 && (!exclusive || !f.complete) && time.Since(now.ModTime()).Abs() < emptyDelay {
			return errUnfinished
		}
		return nil
	})
	if errors.Is(err, fs.ErrPermission) {
		return d.reject(*f, err)
	} else if err != nil {
		return err
	}
	if value, err := parseValue(f.name, content); err != nil {
		d.log.warn("ignored a signal file", "signal", f.name, "error", err)
	} else {
		d.logFailure(d.applySignal(signal{f.name, value, at}))
	}
	d.writtenAt[f.name] = at
	d.stampIf(*f, func(c []byte, now fs.FileInfo) bool {
		return !d.isStamped(*f, now) && bytes.Equal(c, content) && now.ModTime().Equal(info.ModTime())
	})
	return nil
}

// moveAside moves a file from signals/ to spent/, and reports whether to look for it there.
func (d *Dir) moveAside(f signalFile) (bool, error) {
	from, to := d.root.pathOf(f), d.root.pathOf(signalFile{name: f.name, consumed: true})
	info, err := d.root.Lstat(from)
	if err != nil {
		// It was moved while its writer closed it, or the program has broken signals/, which repair mends.
		return true, nil
	}
	if err := checkSignalFile(info); err != nil {
		return false, d.reject(f, err)
	}
	if !f.complete {
		// Renaming one hard link over another to the same file would do nothing.
		if old, err := d.root.Lstat(to); err == nil && os.SameFile(old, info) {
			d.writtenAt[f.name] = writeTime(f, info)
			return true, d.root.Remove(from)
		}
	}
	delete(d.unstamped, f.name)
	if err := d.root.Rename(from, to); err != nil {
		return false, ignoreMissing(err)
	}
	d.writtenAt[f.name] = writeTime(f, info)
	return true, nil
}

// checkSignalFile returns an error for an entry that must not even be opened.
func checkSignalFile(info fs.FileInfo) error {
	if !info.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	} else if info.Size() > maxValue {
		return errValueSize
	}
	return nil
}

func (d *Dir) reject(f signalFile, why error) error {
	d.log.warn("ignored a signal file", "signal", f.name, "error", why)
	return d.root.RemoveAll(d.root.pathOf(f))
}

// readConsumed reads a file in spent/ and calls use. If exclusive is true, nobody can write the file meanwhile.
func (d *Dir) readConsumed(f signalFile, use func(content []byte, info fs.FileInfo, exclusive bool) error) error {
	// Without O_NONBLOCK, a lease held by the program would stall the open.
	file, err := d.root.OpenFile(d.root.pathOf(f), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return errUnfinished
	} else if err != nil {
		return err
	}
	defer file.Close()
	exclusive, err := d.events.excludeWriters(file)
	if err != nil {
		return err
	}
	content, readErr := io.ReadAll(io.LimitReader(file, maxValue+1))
	info, statErr := file.Stat()
	if err := errors.Join(readErr, statErr); err != nil {
		return err
	}
	return use(content, info, exclusive)
}
