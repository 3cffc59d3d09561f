package api

import (
	"io"
	"net/http"
	"strings"

	"zaroz.dev/zaroz/internal/userdata"
)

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
	nesting userdata.Nesting
	depth   int
}

func (s *shallowBody) Read(buffer []byte) (int, error) {
	n, err := s.ReadCloser.Read(buffer)
	for i, b := range buffer[:n] {
		before := s.depth
		if s.depth = s.nesting.Step(b); min(before, s.depth) >= maxAnswerDepth {
			buffer[i] = ' '
		}
	}
	return n, err
}
