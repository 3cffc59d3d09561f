// Package unitdir serves the contract between a unit's program and its agent in
// any directory that it is handed: the four JSON files, the signal files and
// the socket. It knows nothing of Kubernetes, eBPF or mounts.
//
// The program sees only the folder [Public] of that directory, and nothing in
// there is trusted. Beside it, out of the program's reach, lie
//
//	spent/     the latest file of each signal
//	versions/  earlier versions of the JSON files, which programs may be watching
//	reserve/   space to fall back on when the program has filled the file system
package unitdir
