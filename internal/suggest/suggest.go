package suggest

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the choice that is most like word, or "" if none is near. A near one begins with the word, or differs
// from it in at most a third of its letters, or has two of them swapped.
func Nearest(word string, choices []string) (nearest string) {
	word = strings.ToLower(fmt.Sprintf("%.64s", word))
	least := utf8.RuneCountInString(word)/3 + 1
	for _, choice := range choices {
		if d := distance(word, strings.ToLower(choice)); d < least {
			nearest, least = choice, d
		}
	}
	return nearest
}

func distance(word, choice string) int {
	if word != "" && strings.HasPrefix(choice, word) {
		return 0 // an abbreviation
	}
	d := levenshtein.ComputeDistance(word, choice)
	if d == 2 && slices.Equal(slices.Sorted(slices.Values([]rune(word))), slices.Sorted(slices.Values([]rune(choice)))) {
		return 1 // a swap
	}
	return d
}

// Hint puts the nearest choice into a format, such as "did you mean %s?". It returns "" if no choice is near.
func Hint(format, word string, choices []string) string {
	if nearest := Nearest(word, choices); nearest != "" {
		return fmt.Sprintf(format, nearest)
	}
	return ""
}

// Unknown is the one-line error for a word that is none of the choices.
func Unknown(kind, word string, choices []string) error {
	return fmt.Errorf("unknown %s %.64q%s (one of: %s)", kind, word, Hint(": did you mean %s?", word, choices), strings.Join(choices, ", "))
}
