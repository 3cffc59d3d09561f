// Package checkpoint stores the agent's state in files, so that the agent can be killed at any instant.
//
// Each file is JSON with a format version, and is replaced by a rename, so it is always whole. The JSON names of
// the stored types are a released format: a Go field may be renamed, but its tag may not. There is no lock; the
// caller makes sure that one file has one writer at a time.
package checkpoint
