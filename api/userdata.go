package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
)

// MaxUserDataDepth is how many arrays and objects may be open at once in user data.
const MaxUserDataDepth = 100

// UserData is a JSON value for the program, in one of two forms.
type UserData struct {
	// Value is the form for manifests. The API server rounds numbers in it that are beyond int64.
	//
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Value *runtime.RawExtension `json:"userData,omitempty"`
	// Text is the value as JSON text, which arrives digit for digit.
	//
	// +kubebuilder:validation:MaxLength=65536
	Text string `json:"userDataJSON,omitempty"`
}

// JSON returns the value, or nil if there is none.
func (d UserData) JSON() []byte {
	switch {
	case d.Text != "":
		return []byte(d.Text)
	case d.Value != nil:
		return d.Value.Raw
	}
	return nil
}

// Check says why no unit can be given the value. The error never quotes it.
func (d UserData) Check() error {
	switch data := d.JSON(); {
	case d.Text != "" && d.Value != nil:
		return errors.New("userData and userDataJSON are both set: remove one")
	case len(data) > MaxUserData:
		return fmt.Errorf("user data has %d bytes, and the limit is %d", len(data), MaxUserData)
	case tooDeep(data):
		return errTooDeep
	case data != nil && !json.Valid(data):
		return errors.New("userDataJSON is not valid JSON")
	}
	return nil
}

var errTooDeep = fmt.Errorf("user data is nested more than %d levels deep", MaxUserDataDepth)

func tooDeep(data []byte) bool {
	var n nesting
	return slices.ContainsFunc(data, func(b byte) bool { return n.step(b) > MaxUserDataDepth })
}

// depthFault is set for every Value that LimitNesting may have cut.
func (d UserData) depthFault() string {
	if d.Value != nil && tooDeep(d.Value.Raw) {
		return errTooDeep.Error()
	}
	return ""
}
