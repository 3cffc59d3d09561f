//go:build e2e

package e2e

import (
	"context"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/stretchr/testify/assert"
)

// signal flips one unit. What the agent acknowledged must hold until the next flip, whatever is killed.
func (c *chaos) signal(ctx context.Context, dice *rand.Rand, unit *Pod, routes []Route) {
	for ; ctx.Err() == nil; pause(ctx, dice, 100*time.Millisecond) {
		accepting := dice.IntN(2) == 0
		if status, _, _ := unit.Call(http.MethodPost, "/accepting", strconv.FormatBool(accepting)); status != http.StatusNoContent {
			c.count("signals unanswered", 1)
			continue
		}
		c.count("signals acknowledged", 1)
		for range 1 + dice.IntN(4) {
			pause(ctx, dice, time.Second)
			// One flow after another until the unit has had one, or has had a fair chance to.
			route, reached := routes[dice.IntN(len(routes))], false
			for tries := map[bool]int{true: flowsToSee(2), false: 4}[accepting]; tries > 0 && !reached; tries-- {
				tally := route.Survey(1)
				reached = tally[unit.Name] > 0
				assert.Subset(c.t, []string{"a1", "b1", "a2", "b2", Refused}, tally.Names(), "%s", route)
				c.count("new flows", 1)
			}
			assert.Equal(c.t, accepting, reached, "%s: %s said accepting=%v", route, unit.Name, accepting)
		}
	}
}
