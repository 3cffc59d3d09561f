// Package unitdir serves the contract between a unit's program and its agent in
// any directory: four JSON files, ports/, the signal files and a socket. It knows nothing
// of Kubernetes, eBPF or mounts. A signal file goes from the event in
// inotify_linux.go through consume.go to Config.Apply in apply.go.
//
// The program sees only the folder [Public]. These folders lie beside it:
//
//	spent/     the last consumed file of each signal
//	versions/  earlier versions of the files, which the program may be watching
//	reserve/   space to fall back on when the program has filled the file system
//
// Invariants: Nothing in [Public] is trusted. The caller owns the signals, and a
// Dir keeps no copy. A signal file survives a crash until Apply has accepted it.
// Units share only the Watcher, which never reads a file or waits for a unit.
//
// Locks, in order: Dir.applyMu; the owner's lock, which Config.Signals and
// Config.Apply take; files.mu. The Watcher's lock comes after Dir.applyMu too.
// Nothing is called under the locks of a queue or a task.
package unitdir
