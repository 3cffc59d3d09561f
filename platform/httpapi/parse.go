package httpapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"unicode/utf8"

	strictjson "sigs.k8s.io/json"

	"zaroz.dev/zaroz/api"
)

// decode takes an empty body for {}. fields is what to tell a caller who mistyped one.
func decode(body []byte, into any, fields string) error {
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff")))
	if len(body) == 0 {
		return nil
	}
	// The decoder would put replacement characters in.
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

// decodeStrictly refuses unknown fields. As in Kubernetes, the names of fields are case-sensitive.
func decodeStrictly(data []byte, into any) error {
	unknown, err := strictjson.UnmarshalStrict(data, into, strictjson.DisallowUnknownFields)
	return cmp.Or(append(unknown, err)...)
}

// parseUserData keeps the value as text, because the API server would round its long numbers. Null is none.
func parseUserData(raw json.RawMessage) (api.UserData, error) {
	var text bytes.Buffer
	if json.Compact(&text, raw) != nil || text.String() == "null" { // decode has seen that it is JSON, if it is there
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
