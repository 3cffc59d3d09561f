//go:build bench

package bench

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// A unit formats a figure with its unit of measurement.
type unit func(float64) string

// digits formats x with three significant digits.
func digits(x float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64) // It cannot fail on what was just formatted.
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func in(name string, size float64) unit {
	return func(x float64) string { return strings.TrimSpace(digits(x/size) + " " + name) }
}

var (
	nanos, micros, millis = in("ns", 1e-9), in("µs", 1e-6), in("ms", 1e-3)
	kibibytes, mebibytes  = in("KiB", 1<<10), in("MiB", 1<<20)
	plain, ofCore         = in("", 1), unit(func(x float64) string { return digits(100*x) + "% of a core" })
)

// target bounds the ratio to the baseline, or the figure itself where there is no baseline.
type target struct {
	limit float64
	least bool
}

func atMost(limit float64) *target  { return &target{limit, false} }
func atLeast(limit float64) *target { return &target{limit, true} }

// line is one figure. Without a target it is only reported.
type line struct {
	row, what string
	unit      unit
	figure    float64
	// against names the baseline, if there is one.
	against         string
	baseline, ratio float64
	target          *target
	// spread is printed after the figure, the baseline and the ratio.
	spread [3]string
	// unclear is set if the rounds' noise leaves open on which side of the target the ratio lies.
	unclear bool
}

func (l line) holds() bool {
	judged := l.figure
	if l.against != "" {
		judged = l.ratio
	}
	return judged == l.target.limit || judged > l.target.limit == l.target.least
}

func factor(ratio float64) string {
	if 0 < ratio && ratio < 0.5 {
		return "1/" + digits(1/ratio)
	}
	return digits(ratio) + "x"
}

func (l line) cells() []string {
	cells := []string{l.row, l.what, l.unit(l.figure) + l.spread[0], "", "", "", ""}
	limit := l.unit
	if l.against != "" {
		cells[3], cells[4], limit = l.against+": "+l.unit(l.baseline)+l.spread[1], factor(l.ratio)+l.spread[2], factor
	}
	if l.target != nil {
		cells[5] = map[bool]string{false: "≤ ", true: "≥ "}[l.target.least] + limit(l.target.limit)
		cells[6] = map[bool]string{false: "**missed**", true: "holds"}[l.holds()]
	}
	if l.unclear {
		cells[6] += ", within noise"
	}
	return cells
}

// results collects the lines of a run.
type results struct {
	row   string // the one that is being measured
	lines []line
}

func (r *results) add(l line) {
	l.row = r.row
	r.lines = append(r.lines, l)
	fmt.Println(strings.Join(l.cells(), " | "))
}

// addFigure records a figure that has no baseline.
func (r *results) addFigure(what string, u unit, figure float64, t *target) {
	r.add(line{what: what, unit: u, figure: figure, target: t})
}

// addComparison records a figure and its ratio to a baseline.
func (r *results) addComparison(what string, u unit, figure float64, against string, baseline float64, t *target) {
	r.add(line{what: what, unit: u, figure: figure, against: against, baseline: baseline, ratio: figure / baseline, target: t})
}

// addLatencies compares the medians of two series, and shows the p99 of each.
func (r *results) addLatencies(what string, u unit, ours series, against string, theirs series, t *target) {
	tail := func(s series) string { return " (p99 " + u(s.p99()) + ")" }
	r.add(line{
		what: what, unit: u, figure: ours.median(), against: against, baseline: theirs.median(),
		ratio: ours.median() / theirs.median(), target: t, spread: [3]string{tail(ours), tail(theirs)},
	})
}

// addRatios judges the median of the ratios of the single rounds, and shows its 95% confidence interval. With only a
// few rounds the interval spans all of them, and the confidence is lower.
func (r *results) addRatios(what string, u unit, ours series, against string, theirs series, t *target) {
	ratios := ours.over(theirs)
	margin := min(0.5, 0.98/math.Sqrt(float64(len(ratios))))
	low, high := ratios.quantile(0.5-margin), ratios.quantile(0.5+margin)
	short := func(ratio float64) string { return strings.TrimSuffix(factor(ratio), "x") }
	r.add(line{
		what: what, unit: u, figure: ours.median(), against: against, baseline: theirs.median(),
		ratio: ratios.median(), target: t, spread: [3]string{2: " (" + short(low) + " to " + short(high) + ")"},
		unclear: low < t.limit && t.limit < high,
	})
}

// table returns the results as a Markdown table.
func (r *results) table() string {
	table := "| Row | What | Zaroz | Baseline | Ratio | Target | |\n|---|---|---|---|---|---|---|\n"
	for _, l := range r.lines {
		table += "| " + strings.Join(l.cells(), " | ") + " |\n"
	}
	return table
}
