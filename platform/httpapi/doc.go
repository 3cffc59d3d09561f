// Package httpapi is the HTTPS API for matchmakers, which docs/openapi/api.yaml describes. Every replica serves it.
//
// Each call passes through call.go in one order: Kubernetes judges the caller's token (access.go), the call is
// counted against its namespace's limits, and only then is its body read and its handler run. A write is never cut
// off because the caller has gone. The package has no locks of its own.
package httpapi
