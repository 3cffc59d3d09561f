// Package mounts gives each unit a tmpfs, and makes it visible to the kubelet. Under the agent's folder:
//
//	state/mounts/<uid>  the unit's tmpfs, where the agent fills it
//	state/slots/<uid>   an empty mount point
//	units/              state/slots again, read-only
//	units/<uid>         the tmpfs again, once it is complete
//
// The kubelet creates a sub-path that is missing, and would start the container on an empty folder. It cannot do
// that in units/, so it holds the container back until the unit's directory is complete. For a CSI
// volume, the agent does that waiting itself, and then binds the same folder into the kubelet's.
//
// The mount table is the only state, so there is no lock, and every method may be repeated after a crash.
package mounts
