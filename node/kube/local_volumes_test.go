package kube

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"zaroz.dev/zaroz/node/record"
)

func TestTheUsersLocalVolumesStay(t *testing.T) {
	const ours = "zaroz," + ownEntry
	for _, c := range []struct{ before, empty, inUse string }{
		{"", ours, ""},
		{ours, ours, ""},
		{"cache", "cache," + ours, "cache"},
		{"zaroz", "zaroz," + ours, "zaroz"},
		{"cache," + ours, "cache," + ours, "cache"},
		{ours + ",later", "later," + ours, "later"},
	} {
		assert.Equal(t, c.empty, localVolumes(c.before, "zaroz", record.NothingAtStake), c.before)
		assert.Equal(t, c.inUse, localVolumes(c.before, "zaroz", record.PlayersAtStake), c.before)
	}
}
