//go:build full

package unitdir

// full makes the stress tests run at full length, and adds the tests that need root.
const full = true
