package status

import (
	"cmp"
	"fmt"
	"net"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"zaroz.dev/zaroz/api"
)

// String lays the report out for a terminal: the answer, its tables, and then the findings.
func (r *Report) String() string {
	var text strings.Builder
	text.WriteString(r.headline() + "\n")
	if r.Kind == KindNamespace {
		table(&text, "WORKLOAD\tUNITS\tGETTING PLAYERS\tFREE\tALLOCATED\tSERVICES", r.Workloads, func(w Workload) []any {
			balanced := ""
			if len(w.Services) > 0 {
				balanced = strconv.Itoa(w.GettingPlayers)
			}
			return []any{w.Name, w.Units, balanced, w.Free, w.Allocated, strings.Join(w.Services, ",")}
		})
	}
	table(&text, "UNIT\tNODE\tSTATE\tFREE\tACTIVITY\tALLOCATION\tPUBLIC\tPLAYERS", r.Units, func(u Unit) []any {
		var public []string
		for _, e := range u.PublicEndpoints {
			public = append(public, net.JoinHostPort(e.Host, fmt.Sprint(e.Port))+"/"+string(e.Protocol))
		}
		players := ""
		if u.Players != nil {
			players = fmt.Sprint(*u.Players)
		}
		activity := string(u.Activity)
		if u.ActivitySource != "" {
			activity = fmt.Sprintf("%s (%s)", cmp.Or(activity, "-"), u.ActivitySource)
		}
		return []any{u.Name, u.Node, u.State, u.Free, activity, u.Allocation, strings.Join(public, ","), players}
	})
	table(&text, "ALLOCATION\tPHASE\tUNIT", r.Allocations, func(a Allocation) []any { return []any{a.ID, a.Phase, a.Unit} })
	table(&text, "SERVICE\tTYPE\tADDRESSES\tPORTS\tUNITS", r.Services, func(s Service) []any {
		return []any{s.Name, s.Type, strings.Join(s.Addresses, ","), strings.Join(s.Ports, ","), s.Units}
	})
	for _, f := range r.Findings {
		const shown = 3
		objects := strings.Join(f.Objects[:min(len(f.Objects), shown)], ", ")
		if more := len(f.Objects) - shown; more > 0 {
			objects += fmt.Sprintf(" and %d more", more)
		}
		fmt.Fprintf(&text, "\n%s %s: %s\n  %s\n", strings.ToUpper(string(f.Severity)), f.Code, objects, printable(f.Message))
		if f.Remedy != "" {
			fmt.Fprintf(&text, "  -> %s\n", strings.ReplaceAll(f.Remedy, "\n", "\n     "))
		}
	}
	return text.String()
}

func (r *Report) headline() string {
	switch {
	case r.Kind == KindAllocation:
		return r.Allocations[0].headline()
	case r.Kind == KindNamespace && len(r.Workloads)+len(r.Units) == 0:
		return fmt.Sprintf("Namespace %s has no workloads or units.", r.Name)
	case r.Kind == KindNamespace:
		return fmt.Sprintf("Namespace %s:", r.Name)
	case r.Kind == KindWorkload && len(r.Units) == 0:
		return fmt.Sprintf("Workload %s has no units.", r.Name)
	case r.Kind == KindWorkload:
		w := r.Workloads[0]
		if len(w.Services) == 0 {
			return fmt.Sprintf("Workload %s: %d units, %d free, %d allocated, and no Service.", w.Name, w.Units, w.Free, w.Allocated)
		}
		return fmt.Sprintf("Workload %s: %d of %d units getting new players from a Service, %d free, %d allocated.", w.Name, w.GettingPlayers, w.Units, w.Free, w.Allocated)
	}
	switch u := r.Units[0]; {
	case u.GettingPlayers:
		return fmt.Sprintf("Unit %s is getting new players: it is ready and accepting, and a Service leads to it.", u.Name)
	case u.State == inSet && len(u.PublicEndpoints) > 0:
		return fmt.Sprintf("Unit %s is ready and accepting. Players reach it by its public endpoints only.", u.Name)
	case len(u.PublicEndpoints) > 0 && (u.State == string(api.ReasonDraining) || u.State == string(api.ReasonNotAccepting)):
		return fmt.Sprintf("Unit %s is out of the load-balanced set, but players still reach it by its public endpoints.", u.Name)
	case u.State == inSet:
		return fmt.Sprintf("Unit %s is not getting new players: it is ready and accepting, but no Service leads to it.", u.Name)
	}
	return fmt.Sprintf("Unit %s is not getting new players: it is out of the load-balanced set.", r.Name)
}

func table[T any](text *strings.Builder, header string, rows []T, cells func(T) []any) {
	if len(rows) == 0 {
		return
	}
	w := tabwriter.NewWriter(text, 0, 0, 3, ' ', 0)
	fmt.Fprintf(w, "\n%s\n", header)
	for _, row := range rows {
		var line []string
		for _, cell := range cells(row) {
			line = append(line, cmp.Or(printable(fmt.Sprint(cell)), "-"))
		}
		fmt.Fprintln(w, strings.Join(line, "\t"))
	}
	_ = w.Flush() // Writing to a Builder cannot fail.
}

// printable quotes text that could move a terminal's cursor. An allocation's id is any text.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return strconv.Quote(text)
	}
	return text
}
