package plan

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/labels"
)

func BenchmarkBest(b *testing.B) {
	var units []Unit
	for i := range 5000 {
		units = append(units, unit(fmt.Sprint("arena-", i)))
	}
	wish := Wish{Selector: labels.Everything(), Revision: "new", Load: func(string) int { return 0 }}
	for b.Loop() {
		Best(units, wish)
	}
}
