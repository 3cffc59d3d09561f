package api

import (
	"encoding/json"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Timeout is a duration such as 90s, or Never.
//
// +kubebuilder:validation:Type=""
// +kubebuilder:validation:XIntOrString
// +kubebuilder:validation:MaxLength=32
// +kubebuilder:validation:XValidation:rule="type(self) == string || self == 0",message="a number needs its unit, as in 90s or 5m"
// +kubebuilder:validation:XValidation:rule="type(self) == int || self == 'never' || self.matches('^(([0-9]+([.][0-9]+)?(ms|s|m|h))+|0)$') && duration(self) >= duration('0s')",message="must be a duration such as 90s, 5m or 1h30m, or never"
type Timeout string

// Never is the Timeout that does not run out.
const Never Timeout = "never"

// UnmarshalJSON also reads the number 0, which needs no unit.
func (t *Timeout) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(quoteZero(data), (*string)(t))
}

// durationOrZero is a metav1.Duration that does the same.
//
// +kubebuilder:object:generate=false
type durationOrZero metav1.Duration

func (d *durationOrZero) UnmarshalJSON(data []byte) error {
	return (*metav1.Duration)(d).UnmarshalJSON(quoteZero(data))
}

func quoteZero(data []byte) []byte {
	if string(data) == "0" {
		return []byte(`"0"`)
	}
	return data
}

// Or returns the duration, or fallback if none is set. It reports false for Never.
func (t Timeout) Or(fallback time.Duration) (time.Duration, bool) {
	if t == "" {
		return fallback, true
	}
	d, err := time.ParseDuration(string(t))
	return d, err == nil
}
