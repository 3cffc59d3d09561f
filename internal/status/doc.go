// Package status is `zaroz status`: it says why units are or are not getting players, and what to do.
//
// [Gather] reads a namespace, [Facts.Explain] is a pure function from that to a [Report], and
// [Report.String] lays it out. Nothing here writes to the cluster, and no report holds user data.
package status
