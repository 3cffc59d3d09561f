// Package dev is local mode: it plays the platform for one program on a
// developer's machine, through the same unit directory that the agent serves.
//
// One goroutine, session.loop, runs the commands and changes the view. Signals arrive
// on the directory's goroutines, in unit.apply. The unit owns the signals.
//
// Locks, in order: the directory's apply lock, unit.mu, console.mu. So the loop never
// holds unit.mu while it calls Flush, Reset, ClearActivity, Decide or Close.
package dev
