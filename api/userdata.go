package api

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"

	"k8s.io/apimachinery/pkg/runtime"

	"zaroz.dev/zaroz/internal/userdata"
)

// The limits of user data: its length in bytes, and how deep its arrays and objects may be nested.
const (
	MaxUserData      = userdata.MaxSize
	MaxUserDataDepth = userdata.MaxDepth
)

// UserData is a JSON value for the program, in one of two forms.
type UserData struct {
	// userData is any JSON value of up to 64 KiB, which the program reads in user-data.json. The API server rounds
	// numbers in it that are beyond int64.
	//
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Value *runtime.RawExtension `json:"userData,omitempty"`
	// userDataJSON is the same as JSON text, which arrives digit for digit. Set only one of the two.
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
		return userdata.Unescape(d.Value.Raw) // The API server's escapes must not count against the limit.
	}
	return nil
}

var errBothForms = errors.New("userData and userDataJSON are both set: remove one")

func (d UserData) hasBoth() bool { return d.Text != "" && d.Value != nil }

// Check returns an error if no unit can be given the value. The error never quotes it.
func (d UserData) Check() error {
	data := d.JSON()
	if data == nil {
		return nil
	}
	if d.hasBoth() {
		return errBothForms
	}
	err := userdata.Check(data)
	if errors.Is(err, userdata.ErrSyntax) {
		return errors.New("userDataJSON is not valid JSON")
	}
	return err
}

// Compact returns the value as a unit's file has it, or "" if there is none.
func (d UserData) Compact() (string, error) {
	if d.hasBoth() {
		return "", errBothForms
	}
	data, err := userdata.Parse(d.JSON())
	return string(data), err
}

// Digest returns a short text that changes with the value.
func (d UserData) Digest() string {
	data := d.JSON()
	if d.hasBoth() {
		data = append(data, d.Value.Raw...) // The removal of either is an edit.
	}
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:12])
}

// depthFault describes a Value that is too deep, which includes every one that LimitNesting has cut.
func (d UserData) depthFault() string {
	if d.Value != nil && userdata.TooDeep(d.Value.Raw) {
		return userdata.ErrTooDeep.Error()
	}
	return ""
}
