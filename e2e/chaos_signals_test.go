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

// signal keeps changing one unit's accepting signal. A value that the agent has acknowledged must hold until the next
// change, whatever is killed meanwhile.
func (c *chaos) signal(ctx context.Context, random *rand.Rand, unit *Pod, routes []Route) {
	for ; ctx.Err() == nil; pause(ctx, random, 100*time.Millisecond) {
		accepting := random.IntN(2) == 0
		if status, _, _ := unit.Call(http.MethodPost, "/accepting", strconv.FormatBool(accepting)); status != http.StatusNoContent {
			c.count("signals unanswered", 1)
			continue
		}
		c.count("signals acknowledged", 1)
		for range 1 + random.IntN(4) {
			pause(ctx, random, time.Second)
			// Open flows until one reaches the unit, or until one would almost surely have done so.
			route, reached := routes[random.IntN(len(routes))], false
			for tries := map[bool]int{true: flowsToSee(2), false: 4}[accepting]; tries > 0 && !reached; tries-- {
				counts := route.OpenFlows(1)
				reached = counts[unit.Name] > 0
				assert.Subset(c.t, []string{"a1", "b1", "a2", "b2", Refused}, counts.Names(), "%s", route)
				c.count("new flows", 1)
			}
			assert.Equal(c.t, accepting, reached, "%s: %s said accepting=%v", route, unit.Name, accepting)
		}
	}
}
