// Package bench measures Zaroz against its baselines, on clusters of its own. It needs root and the build tags e2e
// and bench. `make bench` runs it, and docs/performance.md explains each row.
//
// A row is one function that measures and adds lines to the results. rows_test.go lists the rows, and they run one
// at a time. Where it can, a row measures Zaroz and its baseline in alternating rounds, so that noise hits both alike.
//
// A missed target is reported and fails nothing. The run fails only if something could not be measured.
package bench
