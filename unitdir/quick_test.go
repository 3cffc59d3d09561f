//go:build !full

package unitdir

const full = false
