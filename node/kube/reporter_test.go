package kube

import (
	"io"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/notify"
	"zaroz.dev/zaroz/node/record"
)

// hesitantUnit takes its Unit object for another pod's at first, as it does while the pod's annotation is wrong.
type hesitantUnit struct {
	fullUnit
	calls int
}

func (u *hesitantUnit) OnObject(*api.Unit) (bool, error) {
	u.calls++
	return u.calls > 1, nil
}

func TestVersionIsHandedOverUntilTheUnitTakesIt(t *testing.T) {
	c, _ := scriptedAPI(t)
	c.Health.Set(io.EOF) // This keeps the Reporter from writing.
	u := &hesitantUnit{}
	r := NewReporter(c, NewAllocations(c), u, record.Pod{}, notify.New())
	r.items = map[types.UID]*api.Unit{"u1": {}}
	for range 4 {
		r.Sync(t.Context())
	}
	require.Equal(t, 2, u.calls)
}
