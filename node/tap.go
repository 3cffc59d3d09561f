package node

import (
	"bytes"
	"errors"
	"hash/maphash"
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
	pid              int
	links, protocols []*os.File

	// traffic is a hash of the links' counters. calm says that it was the same at the look before.
	traffic   uint64
	calm      bool
	counters  counters
	connected bool
}

var (
	counterBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}
	trafficSeed    = maphash.MakeSeed()
)

// read also says whether a TCP connection from outside the pod is open now.
//
// The protocols' counters are dear to print, and are skipped while the links count no packet. They are read
// once more after the last one, since a datagram counts only when the program takes it.
func (t *tap) read() (c counters, connected bool, err error) {
	if err := t.open(); err != nil {
		return c, false, err
	}
	text := counterBuffers.Get().(*bytes.Buffer)
	defer counterBuffers.Put(text)
	if err := readAll(text, t.links); err != nil {
		return c, false, err
	}
	traffic := maphash.Bytes(trafficSeed, text.Bytes())
	if t.calm && traffic == t.traffic {
		return t.counters, t.connected, nil
	}
	if err := readAll(text, t.protocols); err != nil {
		return c, false, err
	}
	if c, err = parseCounters(text.Bytes()); err == nil && c.established > 0 {
		connected, err = hasInbound(t.folder())
	}
	t.calm, t.traffic, t.counters, t.connected = err == nil && traffic == t.traffic, traffic, c, connected
	return c, connected, err
}

func readAll(text *bytes.Buffer, files []*os.File) error {
	text.Reset()
	for _, file := range files {
		if _, err := text.ReadFrom(io.NewSectionReader(file, 0, math.MaxInt64)); err != nil {
			return err
		}
	}
	return nil
}

func (t *tap) folder() string { return filepath.Join(procfs.DefaultMountPoint, strconv.Itoa(t.pid)) }

func (t *tap) open() error {
	if t.links != nil {
		return nil
	}
	add := func(files *[]*os.File, name string) error {
		file, err := os.Open(filepath.Join(t.folder(), "net", name))
		if err == nil {
			*files = append(*files, file)
		} else if name == "snmp6" && errors.Is(err, fs.ErrNotExist) {
			return nil // a kernel without IPv6
		}
		return err
	}
	err := errors.Join(add(&t.links, "dev"), add(&t.protocols, "snmp"), add(&t.protocols, "snmp6"))
	if err != nil {
		t.close()
	}
	return err
}

func (t *tap) close() {
	for _, file := range slices.Concat(t.links, t.protocols) {
		_ = file.Close() // it was only read
	}
	*t = tap{pid: t.pid}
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
