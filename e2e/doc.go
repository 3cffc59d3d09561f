// Package e2e tests Zaroz on the real cluster that cluster.sh builds. It needs root and the build
// tag e2e; docs/testing.md says how to run it and how to add a test.
//
// The files that do not end in _test.go are the harness. A test starts with [NewNamespace], and calls
// t.Parallel unless it disturbs the whole cluster: Go runs the others one by one, and first.
package e2e
