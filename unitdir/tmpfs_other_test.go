//go:build !linux

package unitdir

import "testing"

func cappedFolder(t testing.TB) string { return scratch(t) }
