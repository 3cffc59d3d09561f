package status

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
)

// Report answers one question. Its JSON form is that of `zaroz status -o json`.
type Report struct {
	// Kind is what was asked about, and Name is its name.
	Kind      Kind   `json:"kind"`
	Name      string `json:"name"`
	Namespace string `json:"namespace"`

	Workloads   []Workload   `json:"workloads,omitempty"`
	Units       []Unit       `json:"units,omitempty"`
	Allocations []Allocation `json:"allocations,omitempty"`
	Services    []Service    `json:"services,omitempty"`
	// Findings has the problems first.
	Findings []Finding `json:"findings"`
}

// Kind is what a report is about.
type Kind string

// The kinds.
const (
	KindNamespace  Kind = "namespace"
	KindWorkload   Kind = "workload"
	KindUnit       Kind = "unit"
	KindAllocation Kind = "allocation"
)

// Workload counts the units of a Workload, or of the pods that share a label.
type Workload struct {
	Name           string   `json:"name"`
	Units          int      `json:"units"`
	GettingPlayers int      `json:"gettingPlayers"`
	Free           int      `json:"free"`
	Allocated      int      `json:"allocated"`
	Services       []string `json:"services,omitempty"`
}

// Unit is a unit, or a pod that was meant to be one.
type Unit struct {
	Name     string `json:"name"`
	Workload string `json:"workload,omitempty"`
	Node     string `json:"node,omitempty"`
	// State is InSet, or the code of the finding that keeps the unit out of the set.
	State string `json:"state"`
	// GettingPlayers says that the unit is in the set, and that a Service leads to it.
	GettingPlayers bool `json:"gettingPlayers"`
	// Free says that the unit can be allocated.
	Free            bool                 `json:"free"`
	Activity        api.Activity         `json:"activity,omitempty"`
	ActivitySource  api.ActivitySource   `json:"activitySource,omitempty"`
	Allocation      string               `json:"allocation,omitempty"`
	PublicEndpoints []api.PublicEndpoint `json:"publicEndpoints,omitempty"`
	// Players is absent where the unit's node cannot tell.
	Players *int32 `json:"players,omitempty"`
	// DrainDeadline is when a draining unit gets SIGTERM at the latest.
	DrainDeadline *metav1.Time `json:"drainDeadline,omitempty"`
}

// Allocation is a request for a unit.
type Allocation struct {
	ID    string              `json:"id"`
	Phase api.AllocationPhase `json:"phase"`
	Unit  string              `json:"unit,omitempty"`
	// Revision and Message are given only in a report on that allocation. Message says what it waits for, or how it ended.
	Revision int64  `json:"revision,omitempty"`
	Message  string `json:"message,omitempty"`
}

// Service is one that is balanced over a workload.
type Service struct {
	Name      string   `json:"name"`
	Type      string   `json:"type"`
	Addresses []string `json:"addresses"`
	// Ports are written as port[:nodePort]/protocol->target.
	Ports []string `json:"ports"`
	// Units counts those of the report's units that the Service sends new players to.
	Units int `json:"units"`
}

// Finding is one cause, and all the objects that it applies to.
type Finding struct {
	Severity Severity `json:"severity"`
	// Code names the kind of cause for scripts. The texts may change.
	Code    string   `json:"code"`
	Objects []string `json:"objects"`
	Message string   `json:"message"`
	Remedy  string   `json:"remedy,omitempty"`
}

// Severity says whether somebody has to act.
type Severity string

// The severities.
const (
	Problem Severity = "problem"
	Note    Severity = "note" // it may be intended, as when a unit is full
)

func problem(code, message, remedy string) *Finding {
	return &Finding{Severity: Problem, Code: code, Message: message, Remedy: remedy}
}

func note(code, message, remedy string) *Finding {
	return &Finding{Severity: Note, Code: code, Message: message, Remedy: remedy}
}

// noteIf makes a problem a mere note if it may well be intended.
func (f *Finding) noteIf(intended bool) *Finding {
	if intended {
		f.Severity = Note
	}
	return f
}

// add records findings about an object, and skips those that are nil.
func (r *Report) add(object string, findings ...*Finding) {
	for _, found := range findings {
		if found != nil {
			r.Findings = append(r.Findings, Finding{found.Severity, found.Code, []string{object}, found.Message, found.Remedy})
		}
	}
}

// mergeFindings turns what add has recorded into one finding for each cause, with the problems first.
func (r *Report) mergeFindings() {
	type cause struct {
		severity              Severity
		code, message, remedy string
	}
	type entry struct {
		cause
		object string
	}
	merged, index, seen := []Finding{}, map[cause]int{}, map[entry]bool{}
	for _, f := range r.Findings {
		e := entry{cause{f.Severity, f.Code, f.Message, f.Remedy}, f.Objects[0]}
		if i, known := index[e.cause]; !known {
			index[e.cause], merged = len(merged), append(merged, f)
		} else if !seen[e] {
			merged[i].Objects = append(merged[i].Objects, e.object)
		}
		seen[e] = true
	}
	slices.SortStableFunc(merged, func(a, b Finding) int { return strings.Compare(string(b.Severity), string(a.Severity)) })
	r.Findings = merged
}

// sentence joins our text to a message from the cluster, which may be empty or span lines.
func sentence(ours, theirs string) string {
	if theirs == "" {
		return ours + "."
	}
	return ours + ": " + strings.TrimSuffix(strings.Join(strings.Fields(theirs), " "), ".") + "."
}
