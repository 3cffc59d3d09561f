// Package status is `zaroz status`: it says why units are or are not getting players, and what to do about it.
//
// [Gather] reads a namespace, [Facts.Explain] is a pure function from that to a [Report], and [Report.String] lays
// it out. Nothing here writes to the cluster, no report holds user data, and no lock outlasts a call.
package status
