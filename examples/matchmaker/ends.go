package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"time"
)

// end says how a match ended. The reason is empty if its Allocation was deleted with kubectl.
type end struct{ id, unit, reason string }

// object holds what is read of an Allocation, or of a list of them.
type object struct {
	Metadata struct{ ResourceVersion string }
	Spec     struct{ ID string }
	Status   struct {
		Unit string
		End  struct{ Reason string }
	}
}

// watchEnds calls ended for each match that ends from now on. The HTTPS API only answers 404 for such a match, so this
// watches the Allocations in Kubernetes, whose last version has the reason.
func (c *client) watchEnds(ended func(end)) error {
	allocations := c.kubernetesURL + "/apis/zaroz.dev/v1/namespaces/" + c.namespace + "/allocations"
	var list object
	if err := c.send(c.kubernetes, http.MethodGet, allocations+"?limit=1", nil, &list); err != nil {
		return err
	}
	go func() {
		for version := list.Metadata.ResourceVersion; ; time.Sleep(time.Second) {
			if err := c.watch(allocations, &version, ended); !errors.Is(err, io.EOF) {
				slog.Warn("watch the allocations", "error", err)
			}
		}
	}()
	return nil
}

// watch reads the changes since a version, and moves that on, so that the next watch misses none.
func (c *client) watch(allocations string, version *string, ended func(end)) error {
	// The server ends the watch before the client's timeout would.
	body, err := c.open(c.kubernetes, http.MethodGet, allocations+"?watch=true&allowWatchBookmarks=true&timeoutSeconds=50&resourceVersion="+*version, nil)
	if err != nil {
		return err
	}
	defer body.Close()
	for events := json.NewDecoder(body); ; {
		var event struct {
			Type   string
			Object json.RawMessage
		}
		if err := events.Decode(&event); err != nil {
			return err
		}
		if event.Type == "ERROR" {
			*version = "" // The version is too old. A match whose end was missed is forgotten after its length.
			return fmt.Errorf("%s", event.Object)
		}
		var o object
		if err := json.Unmarshal(event.Object, &o); err != nil {
			return err
		}
		if *version = o.Metadata.ResourceVersion; event.Type == "DELETED" {
			ended(end{o.Spec.ID, o.Status.Unit, o.Status.End.Reason})
		}
	}
}
