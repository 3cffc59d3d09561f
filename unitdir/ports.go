package unitdir

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// ports/ has a plain file for each public endpoint, which holds its port. A unit without endpoints has no such folder.

const (
	portsName = "ports"
	// portPrefix begins the name of a port's file in versions/, where it stands for the folder.
	portPrefix = "port."
	// recentPortVersions takes the place of recentVersions, since a unit has many such files and they seldom change.
	recentPortVersions = 4
)

// renderPorts returns the content of ports/, by file name.
func renderPorts(endpoints []Endpoint) (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, e := range endpoints {
		if e.Name == "" || strings.ContainsAny(e.Name, `./\`) {
			return nil, fmt.Errorf("a file cannot be named after the port %q", e.Name)
		}
		files[e.Name] = []byte(strconv.Itoa(e.Port) + "\n")
	}
	return files, nil
}

func (f *files) portHistory(name string) *history {
	if f.ports[name] == nil {
		f.ports[name] = &history{root: f.root, name: portPrefix + name, public: f.root.ports + "/" + name, recent: recentPortVersions, filled: map[int64]bool{}}
	}
	return f.ports[name]
}

// loadPorts takes over the ports that an earlier agent wrote, including those that the unit no longer has.
func (f *files) loadPorts() error {
	versions, err := f.root.list(f.root.versions)
	for _, version := range versions {
		if rest, ok := strings.CutPrefix(version, portPrefix); ok {
			name, _, _ := strings.Cut(rest, ".")
			f.portHistory(name)
		}
	}
	for name, h := range f.ports {
		err = errors.Join(err, h.load(f.view.ports[name]))
	}
	return err
}

// writePorts makes ports/ hold the view's ports and nothing else.
func (f *files) writePorts() (err error) {
	if len(f.view.ports)+len(f.ports) == 0 {
		return nil
	}
	if len(f.view.ports) == 0 {
		err = f.root.RemoveAll(f.root.ports)
	} else if err = f.root.withRoom(func() error { return f.root.makeFolder(f.root.ports, 0o755) }); err == nil {
		f.root.evict(f.root.ports, slices.Collect(maps.Keys(f.view.ports)))
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", portsName, err)
	}
	for name, h := range f.ports {
		if f.view.ports[name] == nil {
			for _, version := range h.versions {
				err = errors.Join(err, ignoreMissing(f.root.Remove(h.path(version))))
			}
			delete(f.ports, name)
		}
	}
	for name, content := range f.view.ports {
		h := f.portHistory(name)
		h.check()
		if failure := h.publish(content); failure != nil {
			err = errors.Join(err, fmt.Errorf("write %s/%s: %w", portsName, name, failure))
		}
	}
	return err
}
