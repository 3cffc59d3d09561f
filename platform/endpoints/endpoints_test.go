package endpoints

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

func service() *corev1.Service {
	return &corev1.Service{Spec: corev1.ServiceSpec{
		IPFamilies: []corev1.IPFamily{corev1.IPv4Protocol},
		Ports:      []corev1.ServicePort{{Port: 7000, Protocol: corev1.ProtocolUDP, TargetPort: intstr.FromString("game")}},
	}}
}

func unit(n int, port int32) view.Unit {
	name := fmt.Sprintf("unit-%03d", n)
	return view.Unit{
		Unit: &api.Unit{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: api.UnitStatus{Report: api.Report{PodUID: types.UID(name), Ready: true, InSet: true}}},
		Pod: &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{UID: types.UID(name)},
			Spec: corev1.PodSpec{Containers: []corev1.Container{{
				Ports: []corev1.ContainerPort{{Name: "game", Protocol: corev1.ProtocolUDP, ContainerPort: port}},
			}}},
			Status: corev1.PodStatus{PodIPs: []corev1.PodIP{{IP: fmt.Sprintf("10.0.%d.%d", n/200, n%200)}, {IP: fmt.Sprintf("fd00::%d", n)}}},
		},
	}
}

func noZone(string) string { return "" }

func TestWhoIsListed(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*view.Unit)
		want   string
	}{
		"in the set":   {func(*view.Unit) {}, "ready"},
		"cordoned":     {func(u *view.Unit) { u.Node.State = view.Cordoned }, "ready"},
		"full":         {func(u *view.Unit) { u.Status.InSet = false }, "serving"},
		"terminating":  {func(u *view.Unit) { u.Pod.DeletionTimestamp = &metav1.Time{} }, "serving"},
		"not running":  {func(u *view.Unit) { u.Status.Reason = api.ReasonNotRunning }, ""},
		"shut down":    {func(u *view.Unit) { u.Status.Shutdown = true }, ""},
		"finished":     {func(u *view.Unit) { u.Pod.Status.Phase = corev1.PodFailed }, ""},
		"silent node":  {func(u *view.Unit) { u.Node.State = view.Silent }, "serving, on no node"},
		"another pod":  {func(u *view.Unit) { u.Pod.UID = "next" }, ""},
		"no such port": {func(u *view.Unit) { u.Pod.Spec.Containers[0].Ports[0].Protocol = corev1.ProtocolTCP }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			u, got := unit(1, 7777), ""
			c.change(&u)
			for _, slice := range pack(nil, groupUnits(service(), []view.Unit{u}, nil, noZone)) {
				state := slice.Endpoints[0].Conditions
				assert.True(t, *state.Serving && !*state.Terminating)
				got += map[bool]string{true: "ready", false: "serving"}[*state.Ready]
				if slice.Endpoints[0].NodeName == nil {
					got += ", on no node"
				}
			}
			assert.Equal(t, c.want, got)
		})
	}
}

func TestWhoIsServing(t *testing.T) {
	out := func(reason api.Reason, ready bool, phase api.Phase) view.Unit {
		u := unit(1, 7777)
		u.Status.InSet, u.Status.Reason, u.Status.Ready, u.Status.Phase = false, reason, ready, phase
		return u
	}
	for name, c := range map[string]struct {
		unit view.Unit
		// served is the pod that the present slices call serving.
		served               types.UID
		byDefault, readyOnly bool
	}{
		"in the set":                        {unit(1, 7777), "", true, true},
		"full":                              {out(api.ReasonNotAccepting, true, ""), "", true, false},
		"draining":                          {out(api.ReasonDraining, true, api.PhaseDraining), "", true, false},
		"waiting for its signal":            {out(api.ReasonWaitingForReady, false, api.PhaseStarting), "", false, false},
		"waiting, but listed as serving":    {out(api.ReasonWaitingForReady, false, api.PhaseStarting), "unit-001", false, false},
		"a probe has never passed":          {out(api.ReasonPodNotReady, false, api.PhaseStarting), "", false, false},
		"a probe has begun to fail":         {out(api.ReasonPodNotReady, false, api.PhaseStarting), "unit-001", true, false},
		"the same, back from a silent node": {out(api.ReasonPodNotReady, false, api.PhaseRunning), "", true, false},
		"only an earlier pod was ready":     {out(api.ReasonPodNotReady, false, api.PhaseStarting), "earlier", false, false},
		"drained before it was ready":       {out(api.ReasonDraining, false, api.PhaseDraining), "", false, false},
		"draining, and a probe fails":       {out(api.ReasonDraining, false, api.PhaseDraining), "unit-001", true, false},
	} {
		t.Run(name, func(t *testing.T) {
			old := []*discoveryv1.EndpointSlice{{Endpoints: []discoveryv1.Endpoint{
				{TargetRef: &corev1.ObjectReference{Name: "unit-001", UID: c.served}, Conditions: discoveryv1.EndpointConditions{Serving: new(true)}},
				{TargetRef: &corev1.ObjectReference{Name: "unit-001", UID: "unit-001"}, Conditions: discoveryv1.EndpointConditions{Serving: new(false)}},
			}}}
			serving := func(kind corev1.ServiceType, setting string) bool {
				s := service()
				s.Spec.Type, s.Annotations = kind, map[string]string{api.SlicesAnnotation: setting}
				packed := pack(nil, groupUnits(s, []view.Unit{c.unit}, old, noZone))
				require.Len(t, packed, 1, "agents need the unit listed")
				return *packed[0].Endpoints[0].Conditions.Serving
			}
			assert.Equal(t, c.byDefault, serving(corev1.ServiceTypeClusterIP, ""))
			assert.Equal(t, c.readyOnly, serving(corev1.ServiceTypeClusterIP, " Ready-Only\n"))
			assert.Equal(t, c.byDefault, serving(corev1.ServiceTypeClusterIP, "readyonly"))
			assert.Equal(t, c.byDefault, serving(corev1.ServiceTypeLoadBalancer, "ready-only"))
		})
	}
}

func TestEndpointsStayInTheirSlices(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var packed []*discoveryv1.EndpointSlice
	home := map[string]int{}
	for range 15 {
		var units []view.Unit
		for n := range 450 {
			if random.IntN(10) > 0 {
				units = append(units, unit(n, 7777+int32(n%2)))
			}
		}
		packed = pack(packed, groupUnits(service(), units, packed, noZone))
		now := map[string]int{}
		for i, slice := range packed {
			require.LessOrEqual(t, len(slice.Endpoints), maxEndpoints)
			for _, e := range slice.Endpoints {
				name := e.TargetRef.Name
				require.NotContains(t, now, name)
				require.Equal(t, 7777+int32(name[len(name)-1]%2), *slice.Ports[0].Port)
				if was, listed := home[name]; listed {
					require.Equal(t, was, i, "%s has moved", name)
				}
				now[name] = i
			}
		}
		require.Len(t, now, len(units))
		require.LessOrEqual(t, len(packed), 6)
		home = now
	}
}

func TestWarnings(t *testing.T) {
	for want, change := range map[string]func(*corev1.ServiceSpec){
		"":                    func(*corev1.ServiceSpec) {},
		"HasSelector":         func(s *corev1.ServiceSpec) { s.Selector = map[string]string{"a": "b"} },
		"UnsupportedProtocol": func(s *corev1.ServiceSpec) { s.Ports[0].Protocol = corev1.ProtocolSCTP },
		"UnknownPortName":     func(s *corev1.ServiceSpec) { s.Ports[0].TargetPort.StrVal = "gmae" },
	} {
		s := service()
		change(&s.Spec)
		assert.Equal(t, want, strings.Join(slices.Collect(maps.Keys(warnings(s, []view.Unit{unit(1, 7777)}))), ","))
	}
}

func TestNodeShieldLeavesOthersAnnotations(t *testing.T) {
	for _, before := range []map[string]string{{}, {nodeShields[0]: "true"}, {nodeShields[0]: "true", nodeShields[1]: "true"}} {
		node := &metav1.ObjectMeta{Annotations: maps.Clone(before)}
		for range 2 {
			shieldNode(node, true)
			assert.Subset(t, node.Annotations, map[string]string{nodeShields[0]: "true", nodeShields[1]: "true"})
		}
		shieldNode(node, false)
		assert.Equal(t, before, node.Annotations)
	}
}
