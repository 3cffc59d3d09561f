package dev

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/internal/suggest"
)

// Help describes the commands that Run reads.
const Help = `commands:
  allocate [JSON | @FILE]  allocate the unit once it is free, with this user data
  join [JSON | @FILE]      join the match if the unit accepts players, else allocate
  backfill [if=accepting] [revision=N] JSON | @FILE
                           give the match new user data
  until busy               in a script, wait until the match has said busy
  release                  end the allocation, or withdraw one that is waiting
  drain REASON [TIMEOUT]   give the drain notice: stop, destroy, replace or scale_down;
                           with a timeout, such as 30s, SIGTERM follows after that long
  label KEY=VALUE | KEY-   set or remove labels
  reset                    forget signals, allocation and drain, to run the program again
  help                     show this`

var (
	verbs        = []string{"allocate", "join", "backfill", "until", "release", "drain", "label", "reset", "help"}
	drainReasons = []string{"stop", "destroy", "replace", "scale_down"}
)

// command is one checked line of input.
type command struct {
	verb     string
	userData json.RawMessage
	backfill api.Backfill
	reason   string
	timeout  time.Duration // of a drain; zero means never
	labels   labelEdits
}

// splitVerb splits off the first word. It needs no blank after it, so that allocate{} works.
func splitVerb(line string) (verb, rest string) {
	line = strings.TrimSpace(line)
	if end := strings.IndexFunc(line, func(r rune) bool { return unicode.IsSpace(r) || r == '{' || r == '[' }); end > 0 {
		return strings.ToLower(line[:end]), strings.TrimSpace(line[end:])
	}
	return strings.ToLower(line), ""
}

func parseCommand(line string) (c command, err error) {
	var rest string
	switch c.verb, rest = splitVerb(line); c.verb {
	case "allocate", "join":
		c.userData, err = parseUserData(rest)
	case "backfill":
		c.backfill, err = parseBackfill(rest)
	case "until":
		if !strings.EqualFold(rest, "busy") {
			err = errors.New("write until busy")
		}
	case "drain":
		c.reason, c.timeout, err = parseDrain(rest)
	case "label":
		if c.labels, err = parseLabels(rest); err == nil && len(c.labels) == 0 {
			err = errors.New("give key=value, or key- to remove a label")
		}
	case "release", "reset":
		if rest != "" {
			err = errors.New("it takes no argument")
		}
	case "help":
	default:
		if c.verb[0] == '{' || c.verb[0] == '[' || c.verb[0] == '"' {
			return c, errors.New("JSON is not a command: did you mean allocate JSON?")
		}
		return c, suggest.Unknown("command", c.verb, verbs)
	}
	if err != nil {
		return c, fmt.Errorf("%s: %w", c.verb, err)
	}
	return c, nil
}

func parseDrain(text string) (reason string, timeout time.Duration, err error) {
	if i := strings.LastIndexFunc(text, unicode.IsSpace); i > 0 && strings.ContainsAny(text[i:], "0123456789") {
		given := strings.TrimSpace(text[i:])
		if timeout, err = time.ParseDuration(given); err != nil || timeout <= 0 {
			return "", 0, fmt.Errorf("the timeout must be a duration above 0, such as 30s or 5m, not %.32q", given)
		}
		text = strings.TrimSpace(text[:i])
	}
	reason = strings.NewReplacer("-", "_", " ", "_").Replace(strings.ToLower(unquote(text, `"'`)))
	if text == "" {
		return "", 0, fmt.Errorf("give a reason (one of: %s)", strings.Join(drainReasons, ", "))
	} else if !slices.Contains(drainReasons, reason) {
		return "", 0, suggest.Unknown("reason", text, drainReasons)
	}
	return reason, timeout, nil
}
