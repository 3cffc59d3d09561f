package unitdir

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/fsnotify/fsnotify"
)

// portable is the eventSource where there is no inotify. It learns of writes but
// not of closes, so an empty accepting file counts only after emptyDelay.
type portable struct {
	watcher *fsnotify.Watcher
	running sync.WaitGroup
	dirs    sync.Map // the *Dir of each watched path
}

func newPortable(log *slog.Logger) (eventSource, error) {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, err
	}
	p := &portable{watcher: watcher}
	p.running.Go(func() {
		for event := range watcher.Events {
			p.deliver(event)
		}
	})
	p.running.Go(func() {
		for err := range watcher.Errors {
			log.Debug("file events were lost", "error", err)
			for _, d := range p.dirs.Range {
				d.(*Dir).onEventsLost()
			}
		}
	})
	return p, nil
}

func (p *portable) deliver(event fsnotify.Event) {
	folder, name := filepath.Dir(event.Name), filepath.Base(event.Name)
	found, ok := p.dirs.Load(folder)
	if !ok || event.Op == fsnotify.Chmod {
		return
	}
	d := found.(*Dir)
	d.repairSoon() // kqueue finds new files by listing the folder, and can miss one
	switch signals := d.root.abs(d.root.signals); {
	case folder == signals && event.Has(fsnotify.Create|fsnotify.Write):
		d.onWritten(signalFile{name: name})
	case folder == signals && event.Has(fsnotify.Rename):
		d.onMovedAway(name)
	case folder == d.root.abs(d.root.consumed) && event.Has(fsnotify.Write) && runtime.GOOS != "windows":
		d.onWritten(signalFile{name: name, consumed: true}) // on Windows our own stamp counts as a write
	}
}

func (p *portable) watch(d *Dir) error {
	for _, folder := range []string{d.root.public, d.root.signals, d.root.consumed, d.root.ports} {
		if info, err := d.root.Lstat(folder); folder == d.root.ports && (err != nil || !info.IsDir()) {
			continue // its creation brings another call
		}
		path := d.root.abs(folder)
		if owner, _ := p.dirs.LoadOrStore(path, d); owner != d {
			return fmt.Errorf("watch %s: it is open already", path)
		}
		if err := p.watcher.Add(path); err != nil {
			return fmt.Errorf("watch %s: %w", path, err)
		}
	}
	return nil
}

func (p *portable) unwatch(d *Dir) {
	for path := range p.dirs.Range {
		if p.dirs.CompareAndDelete(path, d) {
			_ = p.watcher.Remove(path.(string)) // fails if the folder is gone, and its watch with it
		}
	}
}

func (p *portable) catchUp() bool { return false }

func (p *portable) excludeWriters(*os.File) (bool, error) { return false, nil }

func (p *portable) close() error {
	defer p.running.Wait()
	return p.watcher.Close()
}
