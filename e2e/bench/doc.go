// Package bench measures Zaroz beside its baselines, on clusters of its own. It needs root and the build
// tags e2e and bench; `make bench` runs it, and docs/performance.md explains each row.
//
// A missed target is reported and fails nothing. The run fails only if something could not be measured.
package bench
