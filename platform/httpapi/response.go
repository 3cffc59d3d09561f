package httpapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"zaroz.dev/zaroz/internal/apihealth"
	"zaroz.dev/zaroz/platform/allocation"
	"zaroz.dev/zaroz/platform/limit"
	"zaroz.dev/zaroz/platform/plan"
)

// problem is the body of every refusal.
type problem struct {
	status int
	Code   string `json:"error"`
	// Reason says why there is no capacity.
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message"`
}

func (p *problem) Error() string { return p.Message }

var codes = map[int]string{
	http.StatusBadRequest:            "bad-request",
	http.StatusUnauthorized:          "unauthorized",
	http.StatusForbidden:             "forbidden",
	http.StatusNotFound:              "not-found",
	http.StatusMethodNotAllowed:      "method-not-allowed",
	http.StatusConflict:              "conflict",
	http.StatusRequestEntityTooLarge: "too-large",
	http.StatusTooManyRequests:       "no-capacity",
	http.StatusServiceUnavailable:    "region-unreachable",
}

func problemf(status int, format string, args ...any) *problem {
	return &problem{status: status, Code: codes[status], Message: fmt.Sprintf(format, args...)}
}

// classify turns an error into a response. Whatever is not the caller's fault counts as an outage, because repeating
// the request is safe and may help.
func classify(ctx context.Context, err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	switch {
	case errors.Is(err, allocation.ErrNoCapacity):
		why, _ := errors.AsType[plan.Shortage](err)
		p := problemf(http.StatusTooManyRequests, "%s; ask again, or wait for a unit with ?wait=SECONDS", why.Message)
		p.Reason = why.Reason
		return p
	case errors.Is(err, allocation.ErrEnded):
		return problemf(http.StatusNotFound, "%v", err)
	case errors.Is(err, allocation.ErrPending):
		return problemf(http.StatusConflict, "%v: wait for it with a repeat of its POST", err)
	case errors.Is(err, allocation.ErrNoAnswer), errors.Is(err, allocation.ErrEndedEarly):
		return problemf(http.StatusServiceUnavailable, "%v: it is safe to repeat this request", err)
	case errors.Is(err, allocation.ErrManyWaiters), errors.Is(err, allocation.ErrOverloaded):
		return rateLimited(err.Error())
	case errors.Is(err, allocation.ErrTerminating):
		return problemf(http.StatusConflict, "%v", err)
	case errors.Is(err, allocation.ErrNoCRD):
		return problemf(http.StatusServiceUnavailable, "%v: the match goes on, so repeat this request once it is back", err)
	case errors.Is(err, allocation.ErrOtherRequest):
		return problemf(http.StatusConflict, "this id was used with another workload, key, selector, join or user_data: release it, or choose another")
	case apierrors.IsInvalid(err):
		return problemf(http.StatusBadRequest, "%v", err)
	case apierrors.IsNotFound(err):
		return problemf(http.StatusNotFound, "%v", err)
	case apierrors.IsForbidden(err): // This is a quota, or a namespace that is being deleted.
		return problemf(http.StatusForbidden, "%v", err)
	case !errors.Is(err, apihealth.ErrUnreachable) && !errors.Is(context.Cause(ctx), apihealth.ErrUnreachable):
		slog.Warn("a call to the HTTPS API failed", "error", err)
	}
	return problemf(http.StatusServiceUnavailable, "%v: units keep serving, and it is safe to repeat this request", apihealth.ErrUnreachable)
}

func refuse(w http.ResponseWriter, p *problem) {
	switch p.status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	respond(w, p.status, p)
}

func respond(w http.ResponseWriter, status int, body any) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(limit.TransferTime)) // This fails only if the caller has gone.
	if body == nil {
		w.WriteHeader(status)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(body) // This fails only if the caller has gone.
}
