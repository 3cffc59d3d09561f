package kube

import (
	"strings"

	"zaroz.dev/zaroz/node/record"
)

// ownEntry follows the entries that the agent has put into record.LocalVolumesAnnotation. No volume can have this name.
const ownEntry = "zaroz.dev/while-empty"

// localVolumes returns the new value of that annotation, given the old one. cluster-autoscaler keeps the node of any pod
// that has a hostPath volume which is not listed there, so the units' volume is listed while nothing is at stake. That
// overrides no budget and no other volume, as safe-to-evict would. The user's own entries stay.
func localVolumes(value, volumes string, stake record.Stake) string {
	ours := "," + volumes + "," + ownEntry
	value = strings.Replace(","+value, ours, "", 1)
	if stake == record.NothingAtStake {
		value += ours
	}
	return strings.TrimLeft(value, ",")
}
