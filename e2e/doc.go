// Package e2e tests Zaroz on the real Kubernetes cluster that cluster.sh builds. It needs root and the build tag e2e.
// docs/testing.md says how to run it and how to add a test.
//
// The files that do not end in _test.go are the harness, which the benchmarks in bench use too. The files
// helpers_*_test.go hold what several tests share. Every other file is named after what it tests.
//
// A test follows these rules:
//
//   - It starts with [NewNamespace], which cleans up after it and saves the evidence if it fails.
//   - It calls t.Parallel unless it disturbs the whole cluster or counts something across it. Go runs the tests that
//     are not parallel first, one at a time, in the order of their files. Such a test must leave the cluster healthy.
//   - It waits, with [Eventually] or an Await method, for whatever travels through the API server. What takes effect
//     on the unit's own node it checks without waiting.
//   - It does not judge speed. A sleep only lets one of the product's own timeouts pass, or gives something that must
//     not happen the time to happen.
//   - A check for an absence or an upper bound first shows that it looks at the right thing.
//
// A check inside Eventually runs on another goroutine, and must assert on its own argument instead of on t.
package e2e
