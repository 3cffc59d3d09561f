package node

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// tap reads the counters of a process's network namespace. It holds their files open, since opening them
// costs more than reading them. That keeps the namespace alive until close.
type tap struct {
	pid   int
	files []*os.File
}

var counterBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// read also says whether a TCP connection from outside the pod is open now.
func (t *tap) read() (c counters, connected bool, err error) {
	if err := t.open(); err != nil {
		return c, false, err
	}
	text := counterBuffers.Get().(*bytes.Buffer)
	defer counterBuffers.Put(text)
	text.Reset()
	for _, file := range t.files {
		if _, err := text.ReadFrom(io.NewSectionReader(file, 0, math.MaxInt64)); err != nil {
			return c, false, err
		}
	}
	if c, err = parseCounters(text.Bytes()); err == nil && c.established > 0 {
		connected, err = hasInbound(t.folder())
	}
	return c, connected, err
}

func (t *tap) folder() string { return filepath.Join(procfs.DefaultMountPoint, strconv.Itoa(t.pid)) }

func (t *tap) open() error {
	if t.files != nil {
		return nil
	}
	v4, err := os.Open(t.folder() + "/net/snmp")
	if err != nil {
		return err
	}
	switch v6, err := os.Open(t.folder() + "/net/snmp6"); {
	case err == nil:
		t.files = []*os.File{v4, v6}
	case errors.Is(err, fs.ErrNotExist): // a kernel without IPv6
		t.files = []*os.File{v4}
	default:
		return errors.Join(err, v4.Close())
	}
	return nil
}

func (t *tap) close() {
	for _, file := range t.files {
		_ = file.Close() // it was only read
	}
	t.files = nil
}

// hasInbound tells players from the pod's own connections, to a database say, by the port that they use.
func hasInbound(process string) (bool, error) {
	proc, err := procfs.NewFS(process)
	if err != nil {
		return false, err
	}
	sockets, err := proc.NetTCP() //nolint:staticcheck // its netlink successor would have to enter the namespace
	if err != nil {
		return false, err
	}
	v6, err := proc.NetTCP6() //nolint:staticcheck // likewise
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	var listening, established []uint64
	for _, s := range append(sockets, v6...) {
		if s.St == unix.BPF_TCP_LISTEN {
			listening = append(listening, s.LocalPort)
		} else if s.St == unix.BPF_TCP_ESTABLISHED && !s.RemAddr.IsLoopback() {
			established = append(established, s.LocalPort)
		}
	}
	return slices.ContainsFunc(established, func(port uint64) bool { return slices.Contains(listening, port) }), nil
}
