// This allocates with each form of selector, through a client that oapi-codegen has put beside it. It takes the API's
// URL and a namespace, and finds token and ca.crt in its folder.
package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	roots, token := x509.NewCertPool(), must(os.ReadFile("token"))
	roots.AppendCertsFromPEM(must(os.ReadFile("ca.crt")))
	client := must(NewClientWithResponses(os.Args[1],
		WithHTTPClient(&http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}),
		WithRequestEditorFn(func(_ context.Context, r *http.Request) error {
			r.Header.Set("Authorization", "Bearer "+string(token))
			return nil
		})))

	var text, labels, expressions, unfit Selector
	must(0, errors.Join(
		text.FromSelector0("map=harbor"),
		labels.FromLabels(Labels{"map": "desert"}),
		expressions.FromLabelSelector(LabelSelector{
			MatchLabels:      &Labels{"mode": "duel"},
			MatchExpressions: &[]LabelRequirement{{Key: "map", Operator: In, Values: &[]string{"forest"}}},
		}),
		unfit.FromSelector0("map=moon"),
	))
	for _, selector := range []Selector{text, labels, expressions, unfit} {
		request := AllocationRequest{Selector: &selector, UserData: new(UserData(map[string]any{"players": []string{"ana"}}))}
		switch answer := must(client.AllocateWithResponse(context.Background(), os.Args[2], "arena", &AllocateParams{Wait: new(Wait(0))}, request)); {
		case answer.JSON200 != nil:
			fmt.Println(answer.JSON200.Unit.Key, string(must(json.Marshal(answer.JSON200.UserData))))
		case answer.JSON4XX != nil && answer.JSON4XX.Reason != nil:
			fmt.Println(answer.JSON4XX.Error, *answer.JSON4XX.Reason)
		default:
			log.Fatalf("%s: %s", answer.Status(), answer.Body)
		}
	}

	// A null here would remove a request unit's user data.
	if body := string(must(json.Marshal(PutUnitJSONRequestBody{}))); body != "{}" {
		log.Fatalf("a PUT with no fields sends %s", body)
	}
}
