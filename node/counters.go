package node

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
)

// counters are those of a network namespace that tell whether anybody talks to it.
type counters struct{ datagrams, accepted, established float64 }

// parseCounters picks four numbers out of some two hundred. It runs for each unit every few seconds, where
// package procfs, which parses them all, would be most of the agent's work and garbage.
func parseCounters(text []byte) (c counters, err error) {
	// A protocol has a line of names, and then one of values.
	column := func(protocol, name string) float64 {
		names, rest := lineAfter(text, protocol)
		values, _ := lineAfter(rest, protocol)
		before, _, found := bytes.Cut(names, []byte(" "+name+" "))
		value, parseErr := number(values, bytes.Count(before, []byte(" ")))
		if !found || parseErr != nil {
			err = fmt.Errorf("the kernel has no counter %s", name)
		}
		return value
	}
	c = counters{column("\nUdp:", "InDatagrams"), column("\nTcp:", "PassiveOpens"), column("\nTcp:", "CurrEstab")}
	if values, _ := lineAfter(text, "\nUdp6InDatagrams"); len(values) > 0 {
		value, parseErr := number(values, 0)
		c.datagrams, err = c.datagrams+value, errors.Join(err, parseErr)
	}
	return c, err
}

// lineAfter returns the text from the first prefix to the end of its line, and the text from there on.
func lineAfter(text []byte, prefix string) (line, rest []byte) {
	_, rest, _ = bytes.Cut(text, []byte(prefix))
	line, _, _ = bytes.Cut(rest, []byte("\n"))
	return line, rest[len(line):]
}

// number returns the one at an index of a line.
func number(line []byte, index int) (float64, error) {
	for word := range bytes.FieldsSeq(line) {
		if index--; index < 0 {
			return strconv.ParseFloat(string(word), 64)
		}
	}
	return 0, io.ErrUnexpectedEOF
}
