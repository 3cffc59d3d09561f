package api

import "time"

// Timeout is a duration such as 90s, or Never.
//
// +kubebuilder:validation:MaxLength=32
// +kubebuilder:validation:XValidation:rule="self == 'never' || self.matches('^(([0-9]+([.][0-9]+)?(ms|s|m|h))+|0)$') && duration(self) >= duration('0s')",message="must be a duration such as 90s, 5m or 1h30m, or never"
type Timeout string

// Never is the Timeout that does not run out.
const Never Timeout = "never"

// Or returns the duration, or fallback if none is set. It reports false for Never.
func (t Timeout) Or(fallback time.Duration) (time.Duration, bool) {
	if t == "" {
		return fallback, true
	}
	d, err := time.ParseDuration(string(t))
	return d, err == nil
}
