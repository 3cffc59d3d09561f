package api

import (
	"io"
	"net/http"
	"strings"
)

// nesting follows how deep a JSON text is, byte by byte.
type nesting struct {
	open              int
	inString, escaped bool
}

// step returns how many arrays and objects b is part of.
func (n *nesting) step(b byte) int {
	switch {
	case n.escaped:
		n.escaped = false
	case b == '"':
		n.inString = !n.inString
	case n.inString:
		n.escaped = b == '\\'
	case b == '[' || b == '{':
		n.open++
	case b == ']' || b == '}':
		n.open--
		return n.open + 1
	}
	return n.open
}

// maxAnswerDepth is so far above MaxUserDataDepth that whatever was cut is still refused as too deep.
const maxAnswerDepth = 2 * MaxUserDataDepth

// LimitNesting is for rest.Config.Wrap, and every client of this group needs it. It empties the arrays and
// objects that lie very deep in an answer. The API server stores objects so deep that Go's decoder refuses
// the list or the watch that holds one, before any UnmarshalJSON is asked.
func LimitNesting(next http.RoundTripper) http.RoundTripper { return nestingTransport{next} }

type nestingTransport struct{ next http.RoundTripper }

// WrappedRoundTripper lets client-go reach the connections underneath.
func (t nestingTransport) WrappedRoundTripper() http.RoundTripper { return t.next }

func (t nestingTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(r)
	if err == nil && strings.Contains(r.URL.Path, "/apis/"+GroupVersion.Group+"/") &&
		strings.HasPrefix(response.Header.Get("Content-Type"), "application/json") {
		response.Body = &shallowBody{ReadCloser: response.Body}
	}
	return response, err
}

// shallowBody overwrites what is too deep with blanks, so the length stays as announced.
type shallowBody struct {
	io.ReadCloser
	nesting
}

func (s *shallowBody) Read(buffer []byte) (int, error) {
	n, err := s.ReadCloser.Read(buffer)
	for i, b := range buffer[:n] {
		before := s.open
		if s.step(b); min(before, s.open) >= maxAnswerDepth {
			buffer[i] = ' '
		}
	}
	return n, err
}
