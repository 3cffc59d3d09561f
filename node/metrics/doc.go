// Package metrics defines the agent's Prometheus metrics. docs/operating.md lists them for users.
//
// Some are counted as things happen, by the parts that are handed them. The rest is read from the parts at each
// scrape, so this package has no state or lock of its own.
package metrics
