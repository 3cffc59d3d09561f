package httpapi

import (
	"net/http"

	"zaroz.dev/zaroz/internal/longpoll"
	"zaroz.dev/zaroz/platform/allocation"
)

// The limits of one replica. docs/api.md states them.
const (
	// maxConnections is more than all calls together can keep open.
	maxConnections = 2048
	// maxBody leaves room for the most user data, laid out for people.
	maxBody = 256 << 10
	// maxSelector bounds what each waiting Allocation keeps in memory.
	maxSelector = 8 << 10
	// callTime is the longest that a call can take.
	callTime = longpoll.Max + 2*allocation.Overtime

	// These hold for each route in each namespace, so that a rush of allocations keeps no release out.
	maxCalls       = 512
	callsPerSecond = 500
	callBurst      = 1000
	// bodyPerCall is how many bytes of a body count as one more call.
	bodyPerCall = 16 << 10

	// maxReviews is how many access reviews one token, or one address with unknown tokens, can have under way.
	maxReviews = 512
	// These hold for the reviews of tokens that Kubernetes has not accepted before: from one address, and
	// ten times as much from all together.
	unknownTokensPerSecond = 10
	unknownTokenBurst      = 200
)

// rateLimited differs from no-capacity in that it says nothing about an earlier try with the same id.
func rateLimited(cause string) *problem {
	return &problem{http.StatusTooManyRequests, "rate-limited", cause + ": nothing was done, so repeat the request after a second"}
}
