package api

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestUnreadableFieldsAreLeftOutAndNamed(t *testing.T) {
	for status, says := range map[string]string{
		`"allocation": {"token": "t", "allocatedAt": "2026-01-01T00:00:00+99:99"}`: "in status.allocation.allocatedAt",
		`"allocation": {"token": "t", "generation": 1e30}`:                         "in status.allocation.generation",
		`"allocation": {"token": "t"}, "publicEndpoints": [{"port": 4294967296}]`:  "in status.publicEndpoints[0].port",
		`"allocation": {"token": "t"}, "activitySince": [], "ready": {"a": 1}`:     "in status.activitySince, status.ready",
	} {
		var list UnitList
		require.NoError(t, json.Unmarshal([]byte(`{"items": [
			{"status": {`+status+`}, "metadata": {"name": "bad"}, "spec": {"allocation": {"token": "t"}, "userData": 12345678901234567890}},
			{"metadata": {"name": "good"}}]}`), &list))
		bad := list.Items[0]
		assert.True(t, strings.HasSuffix(bad.Fault, says), bad.Fault)
		assert.Equal(t, []string{"bad", "t", "t", "12345678901234567890"},
			[]string{bad.Name, bad.Spec.Allocation.Token, bad.Status.Allocation.Token, string(bad.Spec.JSON())})
		assert.Empty(t, list.Items[1].Fault)
	}
	var al Allocation
	require.NoError(t, json.Unmarshal([]byte(`{"spec": {"expires": "soon", "id": "a"}}`), &al))
	assert.Contains(t, al.Fault, "spec.expires")
	assert.Equal(t, "a", al.ID())
	var w Workload
	require.NoError(t, json.Unmarshal([]byte(`{"status": {"backOff": {"until": 1}}, "spec": {"spare": 2}}`), &w))
	assert.Contains(t, w.Fault, "status.backOff.until")
	assert.EqualValues(t, 2, w.Spec.Spares(100))
}

func TestQuantityThatWouldNeverParseIsLeftOut(t *testing.T) {
	decode := func(container string) (w Workload) {
		require.NoError(t, json.Unmarshal([]byte(`{"spec": {"userData": {"1e12345": "1e-999999999"},
			"template": {"spec": {"containers": [{`+container+`}]}}}}`), &w))
		assert.JSONEq(t, `{"1e12345": "1e-999999999"}`, string(w.Spec.JSON()))
		return w
	}
	bad := decode(`"resources": {"limits": {"cpu": "1e-999999999"}}`)
	assert.ErrorContains(t, bad.Spec.Check(), "template.spec.containers[0].resources.limits.cpu")
	good := decode(`"args": ["12e45678"]`)
	assert.Empty(t, good.Fault)
	assert.Equal(t, []string{"12e45678"}, good.Spec.Template.Spec.Containers[0].Args)
}

func TestUserDataDepth(t *testing.T) {
	for text, ok := range map[string]bool{
		nested(MaxUserDataDepth):                      true,
		nested(MaxUserDataDepth + 1):                  false,
		`{"a":` + nested(MaxUserDataDepth) + `}`:      false,
		`["\\", "\"` + nested(20_000) + `"]`:          true,
		`["\\", ` + nested(MaxUserDataDepth) + `]`:    false,
		"[" + strings.Repeat("{},", 1000) + "[true]]": true,
		nested(20_000):                                false,
	} {
		if err := (UserData{Text: text}).Check(); ok {
			assert.NoError(t, err, "%.40s", text)
		} else {
			assert.ErrorContains(t, err, "nested", "%.40s", text)
		}
	}
}

func TestDeepObjectSparesItsList(t *testing.T) {
	deepest := strings.Repeat(`{"]\"":`, MaxUserDataDepth) + "1" + strings.Repeat("}", MaxUserDataDepth)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"items": [{"spec": {"userData": `+nested(9998)+`, "id": "arrays"}},
			{"spec": {"userData": `+strings.Repeat(`{"}":`, 9998)+"1"+strings.Repeat("}", 9998)+`, "id": "objects"}},
			{"spec": {"userData": `+deepest+`}}]}`)
	}))
	defer server.Close()
	response, err := (&http.Client{Transport: LimitNesting(server.Client().Transport)}).Get(server.URL + "/apis/zaroz.dev/v1/allocations")
	require.NoError(t, err)
	defer response.Body.Close()
	var list AllocationList
	require.NoError(t, json.NewDecoder(iotest.OneByteReader(response.Body)).Decode(&list))
	for i, id := range []string{"arrays", "objects"} {
		assert.Equal(t, id, list.Items[i].ID())
		assert.Contains(t, list.Items[i].Fault, "nested")
	}
	assert.Empty(t, list.Items[2].Fault)
	assert.Equal(t, deepest, string(list.Items[2].Spec.JSON()))
}
