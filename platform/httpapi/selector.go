package httpapi

import (
	"encoding/json"
	"errors"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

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

// selectorFromText does what metav1.ParseToLabelSelector does, but that refuses != and lets a=1,a=2 match 2.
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
