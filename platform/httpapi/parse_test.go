package httpapi

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/cluster"
)

func TestSelectorForms(t *testing.T) {
	for _, form := range []string{
		`"map=harbor"`, `" map == harbor "`, `"map in (harbor, dunes)"`, `"map,map!=canyon"`, `{"map": "harbor"}`,
		`{"matchLabels": {"map": "harbor"}}`, `{"matchExpressions": [{"key": "map", "operator": "In", "values": ["harbor"]}]}`,
	} {
		al, err := parseAllocation(cluster.Key{}, []byte(`{"selector": `+form+`}`))
		require.NoError(t, err, form)
		selector, err := metav1.LabelSelectorAsSelector(al.Spec.Selector)
		require.NoError(t, err)
		assert.True(t, selector.Matches(labels.Set{"map": "harbor"}), form)
		assert.False(t, selector.Matches(labels.Set{"map": "canyon"}), form)
	}
	for _, form := range []string{`""`, `{}`, `null`, `{"matchLabels": {}}`} {
		selector, err := parseSelector([]byte(form))
		require.NoError(t, err, form)
		assert.Nil(t, selector, form)
	}
}

func TestFieldNamesInAnyCase(t *testing.T) {
	al, err := parseAllocation(cluster.Key{}, []byte(`{"ID": "match", "Key": "a"}`))
	require.NoError(t, err)
	assert.Equal(t, "match", al.ID())
	assert.Equal(t, "a", al.Spec.Key)
}

func TestBadBodiesAreNamed(t *testing.T) {
	for body, says := range map[string]string{
		`[]`:                 "must be a JSON object",
		`{"id": 17}`:         "id cannot be a JSON number",
		`{"id": "a"} {}`:     "follows",
		`{"id": "a"`:         "unexpected EOF",
		"{\"id\": \"\xff\"}": "UTF-8",
		`{"key": "A/b"}`:     "lower-case",
		`{"id": ".."}`:       "path",
		`{"user_data": ` + strings.Repeat("[", 101) + strings.Repeat("]", 101) + `}`: "nested",
		`{"selector": "` + strings.Repeat("a,", maxSelector) + `a"}`:                 "the limit is 8192",

		`{"selector": 1}`:                    "write it as",
		`{"selector": "size>3"}`:             "cannot be compared",
		`{"selector": {"matchLabel": {}}}`:   "write it as",
		`{"selector": {"map": "two words"}}`: "two words",
	} {
		_, err := parseAllocation(cluster.Key{}, []byte(body))
		assert.ErrorContains(t, err, says, body)
	}
}

func TestUserDataOfAPut(t *testing.T) {
	for body, want := range map[string]*api.UserData{
		``: nil, `{"user_data": null}`: {}, `{"user_data": [1e400, 0.10, "<"]}`: {Text: `[1e400,0.10,"<"]`},
	} {
		change, err := parseUnit([]byte(body))
		require.NoError(t, err)
		assert.Equal(t, want, change.userData)
	}
}

// FuzzBodies holds both parsers to their promise: the caller is blamed, or the result is fit to store.
func FuzzBodies(f *testing.F) {
	f.Add([]byte("\ufeff" + `{"id": "a", "key": "b", "selector": "c in (d)", "user_data": {"e": [1]}}`))
	f.Add([]byte(`{"selector": {"matchExpressions": [{"key": "a", "operator": "Exists"}]}}`))
	f.Add([]byte(`{"labels": {"a": "b"}, "user_data": "\ud800"}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		refused := func(err error) bool {
			if err != nil {
				require.Contains(t, []int{http.StatusBadRequest, http.StatusRequestEntityTooLarge}, classify(t.Context(), err).status)
			}
			return err != nil
		}
		if al, err := parseAllocation(cluster.Key{}, body); !refused(err) {
			require.NoError(t, al.Spec.Check())
			require.True(t, len(al.ID()) <= api.MaxID)
			_, err := metav1.LabelSelectorAsSelector(al.Spec.Selector)
			require.NoError(t, err)
		}
		if change, err := parseUnit(body); !refused(err) && change.userData != nil {
			require.NoError(t, change.userData.Check())
		}
	})
}
