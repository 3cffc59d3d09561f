//go:build !linux

package unitdir

import "testing"

func tmpfs(t testing.TB) string { return scratch(t) }

func becomeRoot() {}
