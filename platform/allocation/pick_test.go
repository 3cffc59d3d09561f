package allocation

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"zaroz.dev/zaroz/api"
)

func TestTwoReplicasStartABurstWithDifferentUnits(t *testing.T) {
	var units []*api.Unit
	for i := range 96 {
		units = append(units, &api.Unit{ObjectMeta: metav1.ObjectMeta{UID: types.UID(fmt.Sprintf("%08x", i))}})
	}
	leader, other := shuffle(slices.Clone(units), true, true), shuffle(slices.Clone(units), true, false)
	assert.ElementsMatch(t, units, slices.Concat(leader[:48], other[:48]))
	assert.ElementsMatch(t, units, leader, "either can have every unit")
}
