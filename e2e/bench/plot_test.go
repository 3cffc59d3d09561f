//go:build bench

package bench

import (
	"cmp"
	"fmt"
	"html"
	"strings"
)

// These are the plot's dimensions, in pixels.
const (
	plotWidth, barsLeft, barsWidth = 1000, 450, 280
	headHeight, lineHeight         = 40, 30
)

// plot draws each line that has a target as bars on a scale of its own, in SVG.
func (r *results) plot() string {
	var body strings.Builder
	y := headHeight
	for _, l := range r.lines {
		if l.target == nil {
			continue
		}
		judged, label, limit, class := l.figure, l.unit(l.figure), l.target.limit, "missed"
		if l.against != "" {
			// The verdict goes by the rounds' own ratios, which need not be the ratio of the two medians.
			judged, label, limit = l.ratio*l.baseline, label+", "+factor(l.ratio), limit*l.baseline
		}
		if l.holds() {
			class = "holds"
		}
		scale := barsWidth / cmp.Or(max(judged, l.baseline, limit), 1)
		bar := func(top int, class string, value float64, label string) {
			fmt.Fprintf(&body, `<rect class="%s" x="%d" y="%d" width="%.1f" height="10"/>`, class, barsLeft, top, value*scale)
			fmt.Fprintf(&body, `<text x="%d" y="%d">%s</text>`, barsLeft+barsWidth+10, top+9, html.EscapeString(label))
		}
		fmt.Fprintf(&body, `<text x="%d" y="%d" text-anchor="end">%s</text>`, barsLeft-10, y+15, html.EscapeString(l.what))
		bar(y, class, judged, label+" (target "+l.cells()[5]+")")
		if l.against != "" {
			bar(y+12, "baseline", l.baseline, l.unit(l.baseline)+", "+l.against)
		}
		fmt.Fprintf(&body, `<path d="M%.1f %dv26" stroke="black" stroke-width="2"/>`+"\n", barsLeft+limit*scale, y-2)
		y += lineHeight
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="11">
<style>.holds{fill:#0072b2}.missed{fill:#d55e00}.baseline{fill:#999}</style>
<rect width="100%%" height="100%%" fill="white"/>
<text x="50%%" y="20" text-anchor="middle" font-size="13">Zaroz in blue where it meets its target and in orange where not, the baseline in grey. The black mark is the target.</text>
%s</svg>
`, plotWidth, y, &body)
}
