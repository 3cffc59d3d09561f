package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"zaroz.dev/zaroz/api"
)

func TestListsComeInPagesAndLeaveUserDataBehind(t *testing.T) {
	const count = 250
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		if query.Has("watch") {
			http.Error(w, "this server streams no lists", http.StatusBadRequest)
			return
		}
		// At resource version 0 an API server may ignore the limit.
		assert.Empty(t, query.Get("resourceVersion"))
		assert.Equal(t, "100", query.Get("limit"))
		first, _ := strconv.Atoi(query.Get("continue"))
		page := api.AllocationList{}
		page.ResourceVersion = "7"
		for i := first; i < min(first+100, count); i++ {
			al := api.Allocation{Spec: api.AllocationSpec{UserData: api.UserData{Text: "{"}}}
			al.Name, al.ResourceVersion = fmt.Sprint("match-", i), "5"
			page.Items = append(page.Items, al)
		}
		if first+100 < count {
			page.Continue = strconv.Itoa(first + 100)
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(page)
	}))
	defer server.Close()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	c, err := New(ctx, &rest.Config{Host: server.URL}, "system", clock.RealClock{})
	require.NoError(t, err)
	go c.Allocations.run(ctx)
	<-c.Allocations.listed()
	require.NoError(t, c.Allocations.Refresh(ctx))

	require.Len(t, c.Allocations.All(), count)
	for _, al := range c.Allocations.All() {
		require.Nil(t, al.Spec.JSON())
		require.Contains(t, al.Fault, "not valid JSON")
	}
}
