package unitdir

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"zaroz.dev/zaroz/internal/longpoll"
)

func (d *Dir) serve(w http.ResponseWriter, r *http.Request) {
	_ = d.limiter.Wait(d.socket.ctx) // a Dir that is closing answers at once
	body, bodyErr := readBody(w, r)
	name := strings.Trim(r.URL.Path, "/")
	switch {
	case r.Method == http.MethodPost:
		d.serveSignal(w, r, name, body, bodyErr)
	case slices.Contains(signalNames, name):
		w.Header().Set("Allow", http.MethodPost)
		fail(w, http.StatusMethodNotAllowed, "method-not-allowed", "send a signal with POST")
	case !slices.Contains(servedNames, name+".json"):
		fail(w, http.StatusNotFound, "not-found", "the paths to GET are /unit, /user-data, /allocation, /state and /deadline")
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD")
		fail(w, http.StatusMethodNotAllowed, "method-not-allowed", "read this with GET")
	default:
		d.serveFile(w, r, name+".json")
	}
}

// readBody reads a request to its end before any answer is given, since a client
// whose write fails may never read the answer. It keeps no more than a signal's value.
func readBody(w http.ResponseWriter, r *http.Request) (body []byte, err error) {
	if r.ContentLength <= maxBody {
		if body, err = io.ReadAll(io.LimitReader(r.Body, maxValue+1)); err != nil {
			return nil, fmt.Errorf("read the body: %w", err)
		}
		if len(body) <= maxValue {
			return body, nil
		}
		if _, err := io.CopyN(io.Discard, r.Body, maxBody-maxValue); errors.Is(err, io.EOF) {
			return nil, errValueSize
		}
	}
	w.Header().Set("Connection", "close") // or the server would read on before it answers
	return nil, errValueSize
}

func (d *Dir) serveSignal(w http.ResponseWriter, r *http.Request, name string, body []byte, bodyErr error) {
	switch value, valueErr := parseValue(name, body); {
	case !slices.Contains(signalNames, name):
		d.log.unknownSignal(name)
		w.WriteHeader(http.StatusAccepted)
	case errors.Is(bodyErr, errValueSize):
		fail(w, http.StatusRequestEntityTooLarge, "too-large", bodyErr.Error())
	case bodyErr != nil || valueErr != nil:
		fail(w, http.StatusBadRequest, "bad-request", cmp.Or(bodyErr, valueErr).Error())
	case name == accepting && len(body) == 0 && r.URL.RawQuery != "":
		// The empty body would turn ?value=false into true.
		fail(w, http.StatusBadRequest, "bad-request", "send true or false as the body, not in the query")
	default:
		if err := d.applyRequest(name, value); err != nil {
			d.log.warn("cannot apply a signal", "signal", name, "error", err)
			fail(w, http.StatusInternalServerError, "not-applied", "the agent could not put the signal in force: send it again")
			return
		}
		w.WriteHeader(http.StatusNoContent)
	}
}

func (d *Dir) serveFile(w http.ResponseWriter, r *http.Request, file string) {
	wait, after, err := parsePoll(r.URL.RawQuery)
	if err != nil {
		fail(w, http.StatusBadRequest, "bad-request", err.Error())
		return
	}
	// The request's context ends when the client has gone, or the Dir is closing.
	ctx, cancel := context.WithTimeout(r.Context(), alignTimeout(wait, time.Now()))
	defer cancel()
	// The user data that the caller has is what it names, or else what there is now.
	header := r.Header.Get("If-None-Match")
	known, named := strings.Trim(header, `" `), header != ""
	for {
		view, unreachable, changed := d.files.current()
		content, arrived, over := view.content[file], true, ctx.Err() != nil
		switch {
		case file == userDataFile:
			tag := fmt.Sprintf("%.12x", sha256.Sum256(content))
			if !named {
				known = cmp.Or(known, tag)
			}
			w.Header().Set("ETag", `"`+tag+`"`)
			if arrived = tag != known; !arrived && named && over {
				w.WriteHeader(http.StatusNotModified)
				return
			}
		case file == stateFile:
			arrived = view.draining
		case file == allocationFile && !view.allocated && unreachable:
			w.Header().Set("Retry-After", "1")
			fail(w, http.StatusServiceUnavailable, "region-unreachable", "the cluster cannot be reached, so no allocation can arrive: ask again")
			return
		case file == allocationFile && (!view.allocated || view.generation <= after):
			// The allocation that the caller knows already would start its match again.
			content, arrived = []byte("null\n"), false
		}
		if arrived || over {
			respond(w, http.StatusOK, content)
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// alignTimeout makes the long waits of all units end together, up to 2 s early. Most units repeat a
// long-poll all their life, and waking for each would be the largest cost of an idle agent.
func alignTimeout(wait time.Duration, now time.Time) time.Duration {
	if wait < 30*time.Second {
		return wait
	}
	return now.Add(wait).Truncate(2 * time.Second).Sub(now)
}

// parsePoll reads a long-poll's query. after is -1 if it is not given.
func parsePoll(query string) (wait time.Duration, after int64, err error) {
	values, err := url.ParseQuery(query)
	if err != nil {
		return 0, 0, fmt.Errorf("read the query: %w", err)
	}
	if wait, err = longpoll.ParseWait(values.Get("wait")); err != nil {
		return 0, 0, err
	}
	after = -1
	if text := strings.TrimSpace(values.Get("after")); text != "" {
		if after, err = strconv.ParseInt(text, 10, 64); err != nil || after < 0 {
			return 0, 0, fmt.Errorf("after takes a generation, such as 1, not %.32q", text)
		}
	}
	return wait, after, nil
}

func respond(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body) // fails only if the client has gone
}

func fail(w http.ResponseWriter, status int, code, message string) {
	respond(w, status, errorBody(code, message))
}

func errorBody(code, message string) []byte {
	body, _ := json.Marshal(map[string]string{"error": code, "message": message}) // strings always encode
	return append(body, '\n')
}
