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

// portable watches where there is no inotify. It learns of writes but not of
// closes, so an empty accepting file is believed only after a delay.
type portable struct {
	watcher *fsnotify.Watcher
	done    chan struct{}

	mu      sync.Mutex
	folders map[string]portableWatch // by path
}

type portableWatch struct {
	dir    *Dir
	folder string
}

func newPortable(log *slog.Logger) (eventSource, error) {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, fmt.Errorf("start file watcher: %w", err)
	}
	p := &portable{watcher: watcher, done: make(chan struct{}), folders: map[string]portableWatch{}}
	go func() {
		defer close(p.done)
		for {
			select {
			case event, ok := <-watcher.Events:
				if !ok {
					return
				}
				p.deliver(event)
			case err, ok := <-watcher.Errors:
				if !ok {
					return
				}
				log.Debug("file events were lost", "error", err)
				p.overflowed()
			}
		}
	}()
	return p, nil
}

func (p *portable) deliver(event fsnotify.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	w, ok := p.folders[filepath.Dir(event.Name)]
	if !ok || event.Op == fsnotify.Chmod {
		return
	}
	in, name := w.dir.inbox, filepath.Base(event.Name)
	// kqueue finds new files by listing the folder, and can miss one.
	in.disturbed()
	switch {
	case w.folder == w.dir.root.signals && event.Has(fsnotify.Create|fsnotify.Write):
		in.written(mark{name: name})
	case w.folder == w.dir.root.signals && event.Has(fsnotify.Rename):
		in.movedAway(name)
	case w.folder == w.dir.root.spent && event.Has(fsnotify.Write) && runtime.GOOS != "windows": // where our own stamp is a write
		in.written(mark{name: name, spent: true})
	}
}

func (p *portable) overflowed() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, w := range p.folders {
		w.dir.inbox.overflowed()
	}
}

func (p *portable) watch(d *Dir) error {
	for _, folder := range []string{d.root.public, d.root.signals, d.root.spent} {
		path := filepath.Join(d.root.Name(), folder)
		p.mu.Lock()
		other, taken := p.folders[path]
		if !taken {
			p.folders[path] = portableWatch{d, folder}
		}
		p.mu.Unlock()
		if taken && other.dir != d {
			return fmt.Errorf("watch %s: it is open already", path)
		}
		if err := p.watcher.Add(path); err != nil {
			return fmt.Errorf("watch %s: %w", path, err)
		}
	}
	return nil
}

func (p *portable) forget(d *Dir) {
	var paths []string
	p.mu.Lock()
	for path, w := range p.folders {
		if w.dir == d {
			delete(p.folders, path)
			paths = append(paths, path)
		}
	}
	p.mu.Unlock()
	// Remove may wait for the delivery of an event, which takes the lock.
	for _, path := range paths {
		_ = p.watcher.Remove(path) // fails if the folder is gone, and the watch with it
	}
}

func (p *portable) catchUp(*Dir) bool { return false }

func (p *portable) excludeWriters(*os.File) (bool, error) { return false, nil }

func (p *portable) close() error {
	err := p.watcher.Close()
	<-p.done
	return err
}
