package lb

import (
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// A workload takes a pod's port and the address that leads there, and returns a step that plays both sides. The kernel
// carries a packet within the call that sends it, so the calling thread's CPU time covers the whole way.
type workload func(client, pod *host, port int, to *unix.SockaddrInet4) (step func() error)

func (h *host) socket(kind, port int) (fd int) {
	h.must(func() (err error) {
		if fd, err = unix.Socket(unix.AF_INET, kind|unix.SOCK_CLOEXEC, 0); err != nil {
			return err
		}
		return unix.Bind(fd, &unix.SockaddrInet4{Port: port})
	})
	h.t.Cleanup(func() { _ = unix.Close(fd) })
	return fd
}

func errorOf(_ int, err error) error { return err }

// connections carry one byte each way, and the server closes them.
func connections(_, pod *host, port int, to *unix.SockaddrInet4) func() error {
	listener, data := pod.socket(unix.SOCK_STREAM, port), []byte{0}
	require.NoError(pod.t, unix.Listen(listener, 1))
	pod.sysctl("ipv4/tcp_max_tw_buckets=0")
	return func() error {
		c, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		if err = errors.Join(err, unix.Connect(c, to), errorOf(unix.Write(c, data))); err != nil {
			return err
		}
		s, _, err := unix.Accept(listener)
		return errors.Join(err, errorOf(unix.Read(s, data)), errorOf(unix.Write(s, data)), unix.Close(s),
			errorOf(unix.Read(c, data)), errorOf(unix.Read(c, data)), unix.Close(c))
	}
}

// datagrams have 64 bytes, and a step is one and its answer.
func datagrams(client, pod *host, port int, to *unix.SockaddrInet4) func() error {
	c, s, data := client.socket(unix.SOCK_DGRAM, 0), pod.socket(unix.SOCK_DGRAM, port), make([]byte, 64)
	require.NoError(client.t, unix.Connect(c, to))
	return func() error {
		if _, err := unix.Write(c, data); err != nil {
			return err
		}
		_, from, err := unix.Recvfrom(s, data, 0)
		return errors.Join(err, unix.Sendto(s, data, 0, from), errorOf(unix.Read(c, data)))
	}
}

// BenchmarkCost compares a node that has the datapath with one that has only a DNAT rule, by turns. It goes by CPU
// time, and so is fit for a busy machine and for perf.
func BenchmarkCost(b *testing.B) {
	for _, c := range []struct {
		name            string
		load            workload
		fast, unrelated bool
	}{
		{name: "connections", load: connections},
		{name: "datagrams", load: datagrams},
		{name: "fast path", load: datagrams, fast: true},
		{name: "unrelated", load: datagrams, unrelated: true},
	} {
		b.Run(c.name, func(b *testing.B) {
			var measure [2]func() float64
			for i := range measure {
				w := newNetwork(b, 1, func(config *Config) { config.MaxFlows, config.UDPFastPath = 0, c.fast })
				n := w.nodes[0]
				a := n.addUnit("a")
				a.game.close()
				port, to := gamePort, &unix.SockaddrInet4{Addr: n.addrs[ipv4].As4(), Port: nodePort}
				if c.unrelated {
					port, to = 9000, &unix.SockaddrInet4{Addr: a.addrs[ipv4].As4(), Port: 9000}
				}
				n.proxyTo(a)
				n.masquerade("")
				if i == 1 {
					n.stop()
					n.must(func() error { return Remove(n.config) })
				}
				step := c.load(w.client, a.host, port, to)
				measure[i] = func() float64 { return w.client.cpuTime(step) }
			}
			var ours, theirs, ratios []float64
			for b.Loop() {
				with, without := measure[0](), measure[1]()
				ours, theirs, ratios = append(ours, with), append(theirs, without), append(ratios, without/with)
			}
			b.ReportMetric(0, "ns/op")
			for unit, values := range map[string][]float64{"ns/step": ours, "ns/baseline": theirs, "x": ratios} {
				slices.Sort(values)
				b.ReportMetric(values[len(values)/2], unit)
			}
		})
	}
}

// cpuTime runs a few steps on the host's thread, and returns the mean nanoseconds of one.
func (h *host) cpuTime(step func() error) float64 {
	const steps = 64
	var start, end unix.Timespec
	h.must(func() error {
		err := unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &start)
		for i := 0; i < steps && err == nil; i++ {
			err = step()
		}
		return errors.Join(err, unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &end))
	})
	return float64(end.Nano()-start.Nano()) / steps
}
