// Package platform is `zaroz controller`. Every replica serves the HTTPS API, and the one that leads runs the
// reconcilers. This package wires the parts together and serves their health and metrics. It has no locks.
//
//   - cluster caches the API server's objects and writes to them.
//   - view works out what state a unit is in, and plan decides what to do about it.
//   - workload, allocation and endpoints carry those decisions out.
//   - httpapi serves matchmakers, with certificates from pki and the limits of limit.
//
// The tests that need an API server are all in this package, so that they share one.
package platform
