package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"zaroz.dev/zaroz/api"
	"zaroz.dev/zaroz/platform/view"
)

const inSet = "InSet"

func (f *Facts) explainUnit(r *Report, m *member) {
	r.Kind, r.Name = KindUnit, m.name
	var services []*corev1.Service
	if m.workload != "" {
		services = f.addServices(r, m.workload, []*member{m})
	}
	ofServices := r.Findings
	r.Findings = nil
	f.addUnit(r, m, services)
	r.Findings = append(r.Findings, ofServices...) // The unit's own cause comes first.
	if m.Pod == nil {
		return
	}
	// Events outlive their causes, so they count only as notes.
	for _, e := range filter(f.Warnings.Items, func(e *corev1.Event) bool {
		return e.InvolvedObject.UID == m.Pod.UID && e.Source.Component == api.AgentName
	}) {
		r.add("unit/"+m.name, note("Event", sentence("Its agent reported "+e.Reason, e.Message), ""))
	}
}

// addUnit adds a member and its findings to the report. services are those of its workload.
func (f *Facts) addUnit(r *Report, m *member, services []*corev1.Service) Unit {
	report := m.Report()
	u := Unit{
		Name: m.name, Workload: m.workload, State: inSet, Free: m.Free() && m.workload != "",
		GettingPlayers: slices.ContainsFunc(services, m.getsPlayersFrom),
		Activity:       report.Activity, PublicEndpoints: report.PublicEndpoints,
		ActivitySource: report.ActivitySource,
		Allocation:     report.AcceptedOffer().ID, Players: report.Players, DrainDeadline: m.Status.DrainDeadline,
	}
	object := "unit/" + m.name
	var agent *Finding
	if m.Pod != nil {
		u.Node = m.Pod.Spec.NodeName
		if mountsUnits(&m.Pod.Spec) && m.Node.State != view.Silent {
			agent = f.agentFault(u.Node, m.agents)
		}
	}
	// A unit stays in the set while its agent is down.
	if !m.InSet() {
		cause := f.whyOutOfSet(m, agent)
		u.State = cause.Code
		r.add(object, cause)
	}
	r.add(object, agent)
	if m.workload == "" {
		r.add(object, noLabel().noteIf(len(report.PublicEndpoints) > 0))
	}
	switch {
	case m.Node.Drifted:
		r.add(object, note("NodeDrifted", fmt.Sprintf("Karpenter waits to replace node %s, so its units are allocated last, and leave if they can.", u.Node), ""))
	case m.Node.State == view.Cordoned:
		r.add(object, note("NodeCordoned", fmt.Sprintf("Node %s is cordoned, so its units are allocated last, and leave if that lasts and they can.", u.Node), ""))
	case m.Node.State == view.Doomed:
		r.add(object, note("NodeDoomed", fmt.Sprintf("Node %s is about to be removed, so its units drain and get no allocation.", u.Node), ""))
	}
	if failure := m.SidecarFailure(); failure != "" {
		r.add(object, problem("ContainerFailed", sentence("It gets no allocation, and a Workload replaces it when it has no match", failure),
			"Make that container a native sidecar, which restarts: move it to initContainers, with restartPolicy: Always."))
	}
	if report.ActivitySource == api.ActivityByTraffic && report.Players == nil {
		r.add(object, note("PlayersUnseen", "Its players decide whether it is idle or busy, but its node cannot count them, so it does not become idle.",
			"That lasts if the pod has hostNetwork or a runtimeClassName. Remove those, or have the program say idle and busy."))
	}
	r.add(object, f.noShow(m))
	if report.Fault != "" {
		r.add(object, problem("NodeFault", sentence("Its node cannot bring it up to date", report.Fault), "Make room in /run on that node."))
	}
	r.Units = append(r.Units, u)
	return u
}

// whyOutOfSet returns the first cause, in the order in which a unit starts up.
func (f *Facts) whyOutOfSet(m *member, agent *Finding) *Finding {
	if m.Pod == nil {
		return f.whyNoPod(m)
	}
	report, node := m.Report(), m.Pod.Spec.NodeName
	switch {
	case keptForLogs(m):
		return crashed(m)
	case m.Spec.Origin == api.OriginRequest && m.Ended() && (m.Spec.Stopped || m.Status.Phase == api.PhaseFailed):
		return f.whyEnded(m)
	case !mountsUnits(&m.Pod.Spec):
		return volumeFault(&m.Pod.Spec)
	case node == "":
		return problem("NotScheduled", sentence("Its pod has no node", m.SchedulerMessage()),
			"Add nodes, or loosen the pod's requests and constraints.")
	case report.Shutdown:
		return note(string(api.ReasonShutDown), "Its program said shutdown.", "")
	case m.Pod.Status.Phase == corev1.PodSucceeded:
		return note("Finished", "Its program exited with code 0.", "")
	case m.Node.State == view.Silent:
		return problem("NodeSilent", fmt.Sprintf("Node %s is dead or cut off. Players who still reach it play on.", node),
			"Bring it back, or if it is gone for good: kubectl delete node "+node)
	case agent != nil:
		return agent
	case report.DrainReason != "" || m.Pod.DeletionTimestamp != nil:
		return note(string(api.ReasonDraining), fmt.Sprintf("It drains (%s): %s", cmp.Or(report.DrainReason, api.DrainDestroy), whoStillComes(report)),
			drainWaitsFor(m))
	case report.PortFault != "":
		return problem(string(api.ReasonNoPublicPort), sentence("It lacks public ports on node "+node, report.PortFault),
			"A Workload replaces it once it has no match. Any other pod waits for its ports, or can be deleted.\n"+
				"For more room, add nodes or widen the agents' --public-port-range.")
	case report.PodUID == "" && f.driverFault(m.Pod) != nil:
		return f.driverFault(m.Pod)
	case report.PodUID == "" && containerProblem(m.Pod) == "":
		return problem("NoReport", fmt.Sprintf("The agent on node %s has not reported on it.", node),
			"That takes a moment for a new pod. If it lasts, see that an agent runs there, and read its log.")
	case report.Reason == api.ReasonWaitingForReady && m.Pod.Spec.RuntimeClassName != nil:
		return problem(string(report.Reason), "Its program runs, but no ready has come from it. Its pod has the RuntimeClass "+*m.Pod.Spec.RuntimeClassName+
			", and signals may not get out of a sandbox such as gVisor or Kata.",
			"If that class is a sandbox, remove runtimeClassName. If not, have the program run: echo > /zaroz/signals/ready")
	case report.Reason == api.ReasonWaitingForReady:
		return problem(string(report.Reason), "Its program runs, but has not said ready since its container started. "+
			"Containers that have /zaroz: "+strings.Join(unitContainers(&m.Pod.Spec), ", ")+".",
			"Once it has loaded, have it run: echo > /zaroz/signals/ready\n"+
				"If the program is in another container, name that in the annotation "+api.ContainerAnnotation+", and mount the volume there.\n"+
				"For a program that never will, set readiness: pod on the Workload, or remove the pod's readiness gate "+api.ReadyGate+".")
	case report.Reason == api.ReasonPodNotReady:
		return problem(string(report.Reason), sentence("Its pod is not ready", api.Condition(m.Pod, corev1.ContainersReady).Message),
			"A probe fails, or another container is down. The pod's Events say which: kubectl describe pod")
	case report.Reason == api.ReasonNotAccepting:
		return note(string(report.Reason), "Its program said accepting=false: "+whoStillComes(report),
			"Once it has room, have it run: echo true > /zaroz/signals/accepting")
	}
	logs := "kubectl logs"
	if slices.ContainsFunc(m.Pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.LastTerminationState.Terminated != nil }) {
		logs += " --previous"
	}
	return problem(string(api.ReasonNotRunning), sentence("Its program is not running", containerProblem(m.Pod)),
		"If that lasts, see the pod with kubectl describe, and its last run with "+logs+".")
}

// whoStillComes ends a sentence about a unit that runs, but is out of the set.
func whoStillComes(report *api.Report) string {
	if len(report.PublicEndpoints) > 0 {
		return "it keeps its players, and gets no allocation and nobody from a Service. Its public endpoints still let anybody in."
	}
	return "it keeps its players, and gets no new ones."
}

// drainWaitsFor says what keeps a draining unit from SIGTERM, and until when.
func drainWaitsFor(m *member) string {
	report, waits := m.Report(), "for its players to leave"
	switch {
	case m.Pod.DeletionTimestamp != nil:
		return "It has had SIGTERM, and ends within the pod's grace period."
	case m.Claim() != nil:
		waits = "for its allocation to be released"
	case report.Players == nil, report.Activity == api.Busy && report.ActivitySource == "", !report.Accepting, *report.Players == 0:
		waits = "for its program to say idle"
	}
	if deadline := m.Status.DrainDeadline; deadline != nil {
		return fmt.Sprintf("Unless its program exits, SIGTERM waits %s, but no longer than until %s.", waits, deadline.UTC().Format(time.RFC3339))
	}
	return fmt.Sprintf("Unless its program exits, SIGTERM waits %s, with no deadline.", waits)
}

func (f *Facts) whyNoPod(m *member) *Finding {
	if !m.Spec.Stopped {
		return cmp.Or(f.workloadVolumeFault(), problem("NoPod", sentence("It has no pod", m.Status.Message), "See: kubectl describe workload "+m.workload))
	}
	return f.whyEnded(m)
}

// whyEnded explains a request unit whose program has ended. Its pod may still be there, for its logs.
func (f *Facts) whyEnded(m *member) *Finding {
	remedy := fmt.Sprintf(`To start it again: kubectl -n %s patch unit NAME --type merge -p '{"spec": {"stopped": false}}'`, f.Namespace.Name)
	if !m.Spec.Stopped {
		remedy = "It starts again by itself. A PUT of its key starts it at once."
	}
	if logs := m.LogsCommand(); logs != "" {
		remedy = "See: " + logs + "\n" + remedy
	}
	if m.Status.Phase == api.PhaseFailed {
		return problem(string(api.PhaseFailed), sentence("Its last run failed", m.Status.Message), remedy)
	}
	return note(string(api.PhaseStopped), "It is stopped, and keeps its key, user data and volumes.", remedy)
}

// containerProblem returns the kubelet's reason why a container does not run, or "" if it is merely starting.
func containerProblem(pod *corev1.Pod) string {
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		ended, waiting := c.State.Terminated, c.State.Waiting
		if waiting != nil && waiting.Reason == "CrashLoopBackOff" {
			ended = c.LastTerminationState.Terminated
		}
		switch {
		case ended != nil && (ended.ExitCode != 0 || waiting != nil):
			return fmt.Sprintf("container %s exited with code %d (%s)", c.Name, ended.ExitCode, ended.Reason)
		case waiting != nil && waiting.Message != "":
			return fmt.Sprintf("container %s waits with %s: %s", c.Name, waiting.Reason, waiting.Message)
		}
	}
	return pod.Status.Message
}
