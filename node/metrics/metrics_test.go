package metrics

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/lb"
)

func TestAUnitWithoutAPublicPortIsCounted(t *testing.T) {
	handler := New().Handler(Sources{
		Units:     func() (map[api.Reason]int, int) { return map[api.Reason]int{api.ReasonNoPublicPort: 3}, 0 },
		Reachable: func() bool { return true },
		Datapath:  func() (lb.Stats, error) { return lb.Stats{}, nil },
	})
	assert.HTTPBodyContains(t, handler.ServeHTTP, http.MethodGet, "/metrics", nil, `zaroz_units{state="NoPublicPort"} 3`)
}
