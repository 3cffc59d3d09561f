package longpoll

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Max is the longest wait.
const Max = time.Minute

// ParseWait reads a number of seconds. An empty text means 0, and more than Max means Max.
func ParseWait(text string) (time.Duration, error) {
	if text = strings.TrimSpace(text); text == "" {
		return 0, nil
	}
	seconds, err := strconv.ParseFloat(strings.TrimSuffix(text, "s"), 64)
	if valid := err == nil && seconds >= 0; !valid { // NaN is not >= 0.
		return 0, fmt.Errorf("wait takes a number of seconds, such as 60, not %.32q", text)
	}
	return time.Duration(min(seconds, Max.Seconds()) * float64(time.Second)), nil
}
