package plan

import (
	"encoding/json"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"zaroz.dev/zaroz/api"
)

// maxStoredTemplate keeps a Workload with two stored templates within the size that etcd takes.
const maxStoredTemplate = 256 << 10

// storeTemplate returns the present template in the form for the status. It reports false if that is too large.
func storeTemplate(w *api.Workload, now time.Time) (api.GoodTemplate, bool) {
	spec, _ := json.Marshal(api.WorkloadSpec{ // A spec always encodes.
		Template: w.Spec.Template, VolumeClaimTemplates: w.Spec.VolumeClaimTemplates,
		Readiness: w.Spec.Readiness, PublicPorts: w.Spec.PublicPorts, PortPolicy: w.Spec.PortPolicy,
	})
	good := api.GoodTemplate{Revision: Revision(w), TemplateHash: templateHash(w), Since: metav1.NewTime(now).Rfc3339Copy(), Spec: string(spec)}
	return good, len(spec) <= maxStoredTemplate
}

// AtRevision returns the Workload as it would be with the template of that revision, for making a pod. If it has no
// such template in its status, it is returned as it is.
func AtRevision(w *api.Workload, revision string) *api.Workload {
	i := slices.IndexFunc(w.Status.GoodTemplates, func(t api.GoodTemplate) bool { return t.Revision == revision })
	var stored api.WorkloadSpec
	if i < 0 || revision == Revision(w) || json.Unmarshal([]byte(w.Status.GoodTemplates[i].Spec), &stored) != nil {
		return w
	}
	old := *w
	spec := &old.Spec
	spec.Template, spec.WrittenTemplate, spec.Fault = stored.Template, stored.WrittenTemplate, stored.Fault
	spec.VolumeClaimTemplates, spec.Readiness = stored.VolumeClaimTemplates, stored.Readiness
	spec.PublicPorts, spec.PortPolicy = stored.PublicPorts, stored.PortPolicy
	old.Status = api.WorkloadStatus{ObservedGeneration: w.Generation, Revision: revision, TemplateHash: templateHash(&old)}
	return &old
}

// goodTemplates returns those of the stored templates that still count as good. The newest is on probation at first,
// because a rollout can be over before its units crash. If they do, the one before it counts again.
func goodTemplates(w *api.Workload, g *unitGroups, now time.Time) []api.GoodTemplate {
	good := w.Status.GoodTemplates
	if len(good) == 0 {
		return nil
	}
	if i := slices.IndexFunc(good, func(t api.GoodTemplate) bool { return t.Revision == g.revision }); i > 0 {
		return good[i:] // It was put back.
	}
	left := good[0].Since.Add(probation(w)).Sub(now)
	if left <= 0 {
		return good[:1]
	}
	if g.lastFailure(w, good[0].Revision, now) != nil {
		return good[1:]
	}
	if len(good) > 1 {
		g.lookAgain(left)
	}
	return good
}
