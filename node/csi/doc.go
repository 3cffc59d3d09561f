// Package csi is the driver of the CSI volume, for pods that may not use a hostPath. It makes no directory of its own:
// it waits until a unit's directory is published, and binds that where the kubelet asks for it.
//
// One socket in the kubelet's plugins_registry serves both the registration and the driver. The kubelet knows a driver
// by its name alone, so only the agent that holds the node's lock may run one.
//
// The mount table is the only state, so each call may be repeated, also to another agent or after a reboot.
// Unpublishing needs neither the API server nor the checkpoint. One lock makes mounts take turns, and no other is taken
// under it.
package csi
