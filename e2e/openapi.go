//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"
)

var apiDocument = sync.OnceValues(func() (*openapi3.T, error) {
	document, err := openapi3.NewLoader().LoadFromFile("../docs/openapi/api.yaml")
	if err != nil {
		return nil, err
	}
	return document, document.Validate(context.Background())
})

var pathParameter = regexp.MustCompile(`\{\w+\}`)

// checkAgainstOpenAPI returns an error if an answer of the HTTPS API differs from the OpenAPI document. A call that is
// not in the document must be refused.
func checkAgainstOpenAPI(request *http.Request, status int, body []byte) error {
	document, err := apiDocument()
	if err != nil {
		return err
	}
	response := document.Components.Responses["ProblemAnswer"]
	for path, item := range document.Paths.Map() {
		matches, _ := regexp.MatchString("^"+pathParameter.ReplaceAllString(path, "[^/]+")+"$", request.URL.EscapedPath())
		if operation := item.GetOperation(request.Method); matches && operation != nil {
			response = operation.Responses.Status(status)
		}
	}
	if response == nil {
		return fmt.Errorf("status %d is not in the document", status)
	}
	content := response.Value.Content.Get("application/json")
	if content == nil && len(body) == 0 {
		return nil
	}
	var value any
	if err := json.Unmarshal(body, &value); err != nil || content == nil {
		return fmt.Errorf("the body is not in the document: %w", err)
	}
	return content.Schema.Value.VisitJSON(value)
}
