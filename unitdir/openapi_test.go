package unitdir

import (
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/stretchr/testify/require"
)

// Each answer must be in the document, and each in the document must be given.
func TestOpenAPIDocument(t *testing.T) {
	t.Parallel()
	document, err := openapi3.NewLoader().LoadFromFile("../docs/openapi/socket.yaml")
	require.NoError(t, err)
	require.NoError(t, document.Validate(t.Context()))
	for _, schema := range document.Components.Schemas {
		// The document leaves room for new fields, but today's must all be in it.
		schema.Value.WithoutAdditionalProperties()
	}
	unseen := map[string]bool{}
	for path, item := range document.Paths.Map() {
		for method, operation := range item.Operations() {
			for status := range operation.Responses.Map() {
				unseen[method+" "+path+" "+status] = true
			}
		}
	}

	u := newUnit(t, nativeWatcher(t))
	check := func(method, path, query, body string) {
		t.Helper()
		item := document.Paths.Value(path)
		require.NotNil(t, item, path)
		r := u.call(method, strings.ReplaceAll(path, "{name}", "players")+query, body)
		require.NoError(t, openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
			RequestValidationInput: &openapi3filter.RequestValidationInput{
				Request: &http.Request{Method: method},
				Route:   &routers.Route{Spec: document, Operation: item.GetOperation(method)},
			},
			Status: r.status, Header: r.header, Body: io.NopCloser(strings.NewReader(r.body)),
			Options: &openapi3filter.Options{IncludeResponseStatus: true},
		}), "%s %s%s", method, path, query)
		delete(unseen, method+" "+path+" "+strconv.Itoa(r.status))
	}
	signals := func(body string) {
		for _, name := range append(SignalNames(), "{name}") {
			check("POST", "/"+name, "", body)
		}
	}
	getAll := func() {
		for _, name := range servedNames {
			check("GET", "/"+strings.TrimSuffix(name, ".json"), "?wait=0.01", "")
		}
	}

	u.onApply(failApply)
	signals("")
	u.onApply(nil)
	for _, body := range []string{"", "false", strings.Repeat(" ", maxValue+1)} {
		signals(body)
	}
	check("POST", "/accepting", "", "maybe")
	check("GET", "/state", "?wait=-1", "")
	check("GET", "/allocation", "?after=-1", "")
	check("GET", "/user-data", "?wait=-1", "")
	u.header = http.Header{"If-None-Match": u.call("GET", "/user-data", "").header.Values("ETag")}
	check("GET", "/user-data", "", "")
	u.header = nil
	getAll()
	u.SetReachable(false)
	getAll()
	u.changeView(allocate(1, `{"map": "harbor"}`))
	u.changeView(drain)
	u.changeView(func(v *View) {
		v.Deadline = v.Allocation.AllocatedAt
		v.Unit = Unit{"k", map[string]string{"a": "b"}, "pool", "arena", "k.arena", []Endpoint{{"game", "UDP", "203.0.113.7", 20431}}}
	})
	getAll()
	eventually(t, "earlier connections to end", func() bool { return u.socket.open.Load() == 0 })
	for range maxConnections {
		u.dial("GET /allocation?wait=60&after=1 HTTP/1.1\r\nHost: unit\r\n\r\n")
	}
	signals("")
	getAll()
	require.Empty(t, slices.Sorted(maps.Keys(unseen)))
}
