package httpapi

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"zaroz.dev/zaroz/platform/cluster"
)

func loadDocument(t *testing.T) *openapi3.T {
	document, err := openapi3.NewLoader().LoadFromFile("../../docs/openapi/api.yaml")
	require.NoError(t, err)
	require.NoError(t, document.Validate(t.Context()))
	return document
}

func TestDocumentHasEachRoute(t *testing.T) {
	var served, described []string
	for _, r := range new(Server).routes() {
		served = append(served, r.method+" "+prefix+strings.ReplaceAll(r.path, "...", ""))
	}
	for path, item := range loadDocument(t).Paths.Map() {
		for method := range item.Operations() {
			described = append(described, method+" "+strings.TrimSuffix(path, userDataSuffix))
		}
	}
	assert.ElementsMatch(t, served, described)
}

func TestDocumentAndServerAgreeOnSelectors(t *testing.T) {
	schema := loadDocument(t).Components.Schemas["AllocationRequest"].Value
	for selector, valid := range map[string]bool{
		`"map=harbor"`: true, `{"map": "harbor"}`: true, `{}`: true, `{"matchLabels": {"map": "harbor"}}`: true,
		`{"matchExpressions": [{"key": "map", "operator": "In", "values": ["harbor"]}]}`: true,

		`{"map": 1}`: false, `["map=harbor"]`: false, `{"matchExpressions": [{"key": "map", "operator": "Is"}]}`: false,
	} {
		for _, body := range []string{`{"selector": ` + selector + `}`, `{"selectors": [` + selector + `]}`} {
			var value any
			require.NoError(t, json.Unmarshal([]byte(body), &value))
			_, err := parseAllocation(cluster.Key{}, []byte(body))
			assert.Equal(t, []bool{valid, valid}, []bool{schema.VisitJSON(value) == nil, err == nil}, body)
		}
	}
}
