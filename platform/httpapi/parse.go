package httpapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"zaroz.dev/zaroz/api"
)

// decode parses a body, and takes an empty one for {}. fields lists the valid fields, for the error message.
func decode(body []byte, into any, fields string) error {
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff")))
	if len(body) == 0 {
		return nil
	}
	// The decoder would silently replace invalid bytes.
	if !utf8.Valid(body) {
		return problemf(http.StatusBadRequest, "the body is not UTF-8")
	}
	err := decodeStrictly(body, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return problemf(http.StatusBadRequest, "%s cannot be a JSON %s", wrong.Field, wrong.Value)
	}
	if err != nil {
		return problemf(http.StatusBadRequest, "the body must be a JSON object with any of %s: %s", fields, strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

// decodeStrictly refuses unknown fields. It takes the names in any case, which sigs.k8s.io/json would not: a Go
// client whose struct has no tags sends "ID".
func decodeStrictly(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.New("something follows the closing brace")
	}
	return nil
}

// parseUserData keeps the value as text, because the API server would round its long numbers. null means no user data.
func parseUserData(raw json.RawMessage) (api.UserData, error) {
	var text bytes.Buffer
	if json.Compact(&text, raw) != nil || text.String() == "null" { // Compact fails only if the field is absent.
		return api.UserData{}, nil
	}
	if text.Len() > api.MaxUserData {
		return api.UserData{}, problemf(http.StatusRequestEntityTooLarge, "user_data has %d bytes, and the limit is %d", text.Len(), api.MaxUserData)
	}
	data := api.UserData{Text: text.String()}
	if err := data.Check(); err != nil {
		return api.UserData{}, problemf(http.StatusBadRequest, "%v", err)
	}
	return data, nil
}

// parseSelector takes each form that people know from Kubernetes: kubectl's text, a Service's plain labels,
// and a Deployment's matchLabels and matchExpressions. It returns nil for one that matches everything.
func parseSelector(raw json.RawMessage) (*metav1.LabelSelector, error) {
	var text string
	var plain map[string]string
	var err error
	selector := &metav1.LabelSelector{}
	switch {
	case len(raw) == 0:
	case len(raw) > maxSelector:
		return nil, problemf(http.StatusRequestEntityTooLarge, "selector has %d bytes, and the limit is %d", len(raw), maxSelector)
	case json.Unmarshal(raw, &text) == nil:
		selector, err = selectorFromText(text)
	case decodeStrictly(raw, selector) == nil:
	case json.Unmarshal(raw, &plain) == nil:
		selector = &metav1.LabelSelector{MatchLabels: plain}
	default:
		err = errors.New(`write it as "map=harbor", {"map": "harbor"} or {"matchLabels": {"map": "harbor"}}`)
	}
	if err == nil {
		_, err = metav1.LabelSelectorAsSelector(selector)
	}
	if err != nil {
		return nil, problemf(http.StatusBadRequest, "selector: %v", err)
	}
	if len(selector.MatchLabels)+len(selector.MatchExpressions) == 0 {
		return nil, nil
	}
	return selector, nil
}

// parseSelectors reads a list of selectors, of which an empty one matches everything.
func parseSelectors(list []json.RawMessage) (selectors []metav1.LabelSelector, err error) {
	if len(list) > api.MaxSelectors {
		return nil, problemf(http.StatusBadRequest, "selectors has %d entries, and the limit is %d", len(list), api.MaxSelectors)
	}
	size := 0
	for _, raw := range list {
		if size += len(raw); size > maxSelector {
			return nil, problemf(http.StatusRequestEntityTooLarge, "selectors has more than %d bytes", maxSelector)
		}
		selector, err := parseSelector(raw)
		if err != nil {
			return nil, err
		}
		selectors = append(selectors, *cmp.Or(selector, &metav1.LabelSelector{}))
	}
	return selectors, nil
}

// parseKeyword reports whether a query has a parameter that takes only one value.
func parseKeyword(query url.Values, name, value string) (bool, error) {
	if given := query.Get(name); query.Has(name) && !strings.EqualFold(strings.TrimSpace(given), value) {
		return false, problemf(http.StatusBadRequest, "%s takes only the value %s, not %.32q", name, value, given)
	}
	return query.Has(name), nil
}

func parseUntil(query url.Values) (busy bool, err error) { return parseKeyword(query, "until", "busy") }

// onlyParameters refuses a query that has any other parameter.
func onlyParameters(query url.Values, known ...string) error {
	for name := range query {
		if !slices.Contains(known, name) {
			return problemf(http.StatusBadRequest, "there is no parameter %.32q: this call takes %s", name, strings.Join(known, ", "))
		}
	}
	return nil
}

// selectorFromText is like metav1.ParseToLabelSelector, which cannot be used: it refuses !=, and lets "a=1,a=2" match
// 2.
func selectorFromText(text string) (*metav1.LabelSelector, error) {
	requirements, err := labels.ParseToRequirements(text)
	selector := &metav1.LabelSelector{}
	for _, r := range requirements {
		operator, ok := operators[r.Operator()]
		if !ok {
			return nil, errors.New("labels cannot be compared with < or >")
		}
		selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement{Key: r.Key(), Operator: operator, Values: r.Values().List()})
	}
	return selector, err
}

var operators = map[selection.Operator]metav1.LabelSelectorOperator{
	selection.Equals: metav1.LabelSelectorOpIn, selection.DoubleEquals: metav1.LabelSelectorOpIn, selection.In: metav1.LabelSelectorOpIn,
	selection.NotEquals: metav1.LabelSelectorOpNotIn, selection.NotIn: metav1.LabelSelectorOpNotIn,
	selection.Exists: metav1.LabelSelectorOpExists, selection.DoesNotExist: metav1.LabelSelectorOpDoesNotExist,
}
