package suggest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the choice that is most like word. There must be one choice at least.
func Nearest(word string, choices []string) string {
	word = strings.ToLower(fmt.Sprintf("%.64s", word))
	distance := func(choice string) int {
		choice = strings.ToLower(choice)
		if word != "" && strings.HasPrefix(choice, word) {
			return 0 // an abbreviation
		}
		return levenshtein.ComputeDistance(word, choice)
	}
	return slices.MinFunc(choices, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
}

// Unknown is the one-line error for a word that is none of the choices.
func Unknown(kind, word string, choices []string) error {
	return fmt.Errorf("unknown %s %.64q: did you mean %s? (one of: %s)", kind, word, Nearest(word, choices), strings.Join(choices, ", "))
}
