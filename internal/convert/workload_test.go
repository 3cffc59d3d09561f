package convert

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"zaroz.dev/zaroz/api"
)

func named(name string) string {
	return strings.Replace(fleet("", plain), "name: duel", "name: "+name, 1)
}

func TestFleets(t *testing.T) {
	check(t, map[string]row{
		"Agones' defaults": {in: fleet("", plain), want: map[string]string{"spec": `{replicas: 0, scheduling: packed, drainTimeout: never,
			rollout: {maxSurge: 25%, maxUnavailable: 25%, allocated: keep},
			template: {spec: {automountServiceAccountToken: false, containers: [{name: game, image: game}]}}}`}},
		"given values": {
			in:   fleet("replicas: 7, scheduling: Distributed, strategy: {rollingUpdate: {maxSurge: 3, maxUnavailable: 10%}},", plain),
			want: map[string]string{"spec.replicas": "7", "spec.scheduling": "spread", "spec.rollout": "{maxSurge: 3, maxUnavailable: 10%, allocated: keep}"},
		},
		"values as people type them": {
			in:   fleet("replicas: ' 7', scheduling: 'distributed ', strategy: {type: rollingupdate, rollingUpdate: {maxSurge: '3', maxUnavailable: 10 %}},", plain),
			want: map[string]string{"spec.replicas": "7", "spec.scheduling": "spread", "spec.rollout": "{maxSurge: 3, maxUnavailable: 10%, allocated: keep}"},
		},
		"Recreate": {
			in:    fleet("strategy: {type: Recreate, rollingUpdate: {maxSurge: 1}},", plain),
			want:  map[string]string{"spec.rollout": "{maxSurge: 0, maxUnavailable: 100%, allocated: keep}"},
			notes: []string{"rollingUpdate: left out"},
		},
		"the Fleet's scheduling wins": {
			in: fleet("", "scheduling: Distributed,"+plain), want: map[string]string{"spec.scheduling": "packed"}, notes: []string{"overrides"},
		},
		"no counterpart": {
			in: fleet("priorities: [{key: a}], allocationOverflow: {labels: {a: b}},",
				"sdkServer: {logLevel: Debug}, players: {initialCapacity: 4}, counters: {a: {}}, lists: {a: {}}, eviction: {safe: Always},"+plain),
			notes: []string{"spec.allocationOverflow", "spec.priorities", "sdkServer", "players", "counters", "lists", "eviction.safe"},
		},
		"empty blocks": {in: fleet("priorities: [], strategy: ,", "sdkServer: {}, health: {}, ports: , eviction: {safe: Never},"+plain)},
		"misspelt fields": {
			in:    fleet("replica: 3,", "helth: {}, ports: [{containerPort: 1, Protocol: TCP, name: a}],"+plain),
			notes: []string{"spec.replica: left out: Agones has no such field here; did you mean replicas?", "did you mean health?", "did you mean protocol?"},
		},
		"keys that occur twice": {
			in:    fleet("replicas: 1, replicas: 2, replicas: 3,", withContainer("args: &a [first], env: [], args: [last], command: *a,")),
			want:  map[string]string{"spec.replicas": "3", "game.args": "[last]", "game.command": "[first]"},
			notes: []string{`in.yaml:4: Fleet: left out: the key "replicas" occurs again`, `"replicas"`, `"args"`},
		},
		"the same in JSON": {
			in: `{"apiVersion": "agones.dev/v1", "kind": "Fleet", "metadata": {"name": "a"}, "spec": {"replicas": 1, "replicas": 2,
			"template": {"spec": {"template": {"spec": {"containers": [{"name": "a", "image": "a"}]}}}}}}`,
			want: map[string]string{"spec.replicas": "2"}, notes: []string{`"replicas" occurs again`},
		},
		"a name with dots":   {in: named("duel-1.2"), want: map[string]string{"metadata.name": "duel-1-2"}, notes: []string{"is named duel-1-2"}},
		"a digit first":      {in: named("2v2"), want: map[string]string{"metadata.name": "game-2v2"}, notes: []string{"is named game-2v2"}},
		"a name like a bool": {in: named("'no'"), want: map[string]string{"metadata.name": "'no'"}},
		"a long name": {
			in: named(strings.Repeat("a", 56) + "-eu-1"), want: map[string]string{"metadata.name": strings.Repeat("a", 56)}, notes: []string{"at most 57"},
		},
		"labels without their quotes": {
			in: named("a, labels: {build: 1.10, live: on, map: harbor}"), want: map[string]string{"metadata.labels": "{build: '1.10', live: 'on', map: harbor}"},
		},
		"both sets of labels": {
			in: `{apiVersion: agones.dev/v1, kind: Fleet, metadata: {name: a, namespace: games, labels: {team: a}, finalizers: [example.com/a]}, spec: {template: {
			metadata: {labels: {mode: ranked, app: other, same: a, agones.dev/sdk-map: a}, annotations: {map: canyon}},
			spec: {template: {metadata: {name: a, labels: {app: duel, same: a}, annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "true"}},
			spec: {containers: [{name: game, image: game}]}}}}}}`,
			want: map[string]string{
				"metadata":               "{name: a, namespace: games, labels: {team: a}}",
				"spec.template.metadata": `{labels: {app: duel, same: a, mode: ranked}, annotations: {map: canyon, cluster-autoscaler.kubernetes.io/safe-to-evict: "true"}}`,
			},
			notes: []string{"finalizers[0]", "these go on the pods", `labels.app: left out: the pod has the value "duel"`, "only Agones reads it", "safe-to-evict: kept"},
		},
	})
}

func TestPods(t *testing.T) {
	const mounted = "[{name: zaroz, mountPath: /zaroz}]"
	check(t, map[string]row{
		"every other container can signal": {
			in: fleet("", `container: game, template: {spec: {
			initContainers: [{name: load, image: a}, {name: logs, image: a, restartPolicy: Always, volumeMounts: `+mounted+`}],
			containers: [{name: watcher, image: a}, {name: game, image: game}]}}`),
			want: map[string]string{
				"spec.template.metadata.annotations": "{zaroz.dev/container: game}", "pod.containers.0.volumeMounts": mounted,
				"pod.initContainers.0.volumeMounts": mounted, "pod.initContainers.1.volumeMounts": mounted,
			},
			notes: []string{"watcher gets /zaroz too"},
		},
		"one container needs no name": {in: fleet("", "container: renamed,"+plain), want: map[string]string{"spec.template.metadata": "null"}},
		"fields that a Workload refuses": {
			in:    fleet("", withPod("restartPolicy: Always, hostname: a, subdomain: b,")),
			want:  map[string]string{"pod": "{automountServiceAccountToken: false, containers: [{name: game, image: game}]}"},
			notes: []string{"restartPolicy", "hostname", "subdomain"},
		},
		"an account keeps its token": {
			in:   fleet("", withPod("serviceAccountName: saves,")),
			want: map[string]string{"pod.serviceAccountName": "saves", "pod.automountServiceAccountToken": "null"},
		},
		"a token that was asked for": {in: fleet("", withPod("automountServiceAccountToken: yes,")), want: map[string]string{"pod.automountServiceAccountToken": "true"}},
		"Agones' account": {
			in: fleet("", withPod("serviceAccountName: agones-sdk,")), want: map[string]string{"pod.serviceAccountName": "null"}, notes: []string{"goes away with Agones"},
		},
		"uses of the sidecar and of Agones' labels": {
			in: fleet("", withPod(`nodeSelector: {agones.dev/our-pool: a},
			initContainers: [{name: a, image: a, args: ['curl localhost:9358/ready', $(AGONES_SDK_GRPC_PORT)]}],
			topologySpreadConstraints: [{maxSkew: 1, topologyKey: a, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {agones.dev/role: gameserver}}}],`)),
			notes: []string{"localhost:9358 exists only", "AGONES_SDK_GRPC_PORT", "agones.dev/role"},
		},
		"an edit of an anchor leaves its aliases alone": {
			in: fleet("", `container: game, ports: [{name: a, containerPort: 1}], template: {spec: {containers: [
			&game {name: game, image: game, ports: [{containerPort: 2}]}, {<<: [{image: first}, {<<: *game}], name: copy}]}}`),
			want:  map[string]string{"pod.containers.1": "{name: copy, image: first, ports: [{containerPort: 2}], volumeMounts: " + mounted + "}"},
			notes: []string{"copy gets /zaroz"},
		},
		"values keep their meaning": {
			in: `
apiVersion: agones.dev/v1
kind: GameServer
metadata: {name: a}
spec:
  template:
    spec:
      volumes: [{name: a, configMap: {name: a, defaultMode: 0644}}]
      containers:
      - name: game
        image: game
        args:
        - "on"
        - '1e3'
        - >
          run
            --indented
          again
        - |+

           kept

        - "tab\there 日本 🎮"
`,
			want:  map[string]string{"game.args": `["on", "1e3", "run\n  --indented\nagain\n", "\nkept\n\n", "tab\there 日本 🎮"]`, "pod.volumes.0.configMap.defaultMode": "420"},
			notes: []string{"request unit"},
		},
	})
}

func autoscaled(server, policy string) string {
	return fleet("replicas: 3,", server+plain) + "---\n" + autoscaler("", policy)
}

func autoscaler(metadata, policy string) string {
	return "{apiVersion: autoscaling.agones.dev/v1, kind: FleetAutoscaler, metadata: {" + metadata + " name: s}, spec: {fleetName: duel, policy: " + policy + "}}\n"
}

const buffer = "{type: Buffer, buffer: {bufferSize: 5, minReplicas: 10, maxReplicas: 100}}"

func TestAutoscalers(t *testing.T) {
	size := func(replicas, spare, most string) map[string]string {
		return map[string]string{"spec.replicas": replicas, "spec.spare": spare, "spec.maxReplicas": most}
	}
	fixed, inEurope := size("3", "null", "null"), strings.Replace(fleet("replicas: 3,", plain), "{name: duel}", "{name: duel, namespace: eu}", 1)+"---\n"
	check(t, map[string]row{
		"a buffer":   {in: autoscaled("", buffer), want: size("10", "5", "100")},
		"no minimum": {in: autoscaled("", "{type: Buffer, buffer: {bufferSize: 99%, maxReplicas: 9}}"), want: size("0", "9900%", "9")},
		"a counter": {
			in:   autoscaled("counters: {rooms: {count: 1, capacity: 4}},", "{type: Counter, counter: {key: rooms, bufferSize: 7, minCapacity: 9, maxCapacity: 43}}"),
			want: size("3", "3", "10"), notes: []string{"counters: left out", "whole units of 4"},
		},
		"a list of the default capacity": {
			in:   autoscaled("lists: {players: },", "{type: List, list: {key: players, bufferSize: 50%, maxCapacity: 5000}}"),
			want: size("0", "100%", "5"), notes: []string{"lists: left out", "whole units of 1000"},
		},
		"a counter that the Fleet lacks": {
			in: autoscaled("", "{type: Counter, counter: {key: rooms, bufferSize: 1, maxCapacity: 4}}"), want: fixed, notes: []string{`no counter "rooms"`},
		},
		"a webhook": {in: autoscaled("", "{type: Webhook, webhook: {url: a}}"), want: fixed, notes: []string{"policy.webhook: left out"}},
		"a chain's fallback": {
			in:   autoscaled("", "{type: Chain, chain: [{id: a, type: Schedule, schedule: {}}, "+buffer+", {type: Buffer, buffer: {bufferSize: 1, maxReplicas: 1}}]}"),
			want: size("10", "5", "100"), notes: []string{"chain[0].schedule: left out", "chain[2]: left out"},
		},
		"a namespace on one of the two": {in: inEurope + autoscaler("", buffer), want: size("10", "5", "100")},
		"another namespace":             {in: inEurope + autoscaler("namespace: us,", buffer), want: fixed, notes: []string{"convert the two together"}},
		"a namesake in another namespace": {
			in: inEurope + strings.Replace(inEurope, "eu}", "us}", 1) + autoscaler("namespace: us,", buffer), want: fixed,
		},
		"labels of its own": {
			in:    named("duel, labels: {chart: a}") + "---\n" + autoscaler("labels: {chart: a, team: b}, annotations: {wave: '2'},", buffer),
			notes: []string{"labels.team: left out", "annotations.wave: left out"},
		},
		"two for one Fleet": {
			in: autoscaled("", buffer) + "---\n" + autoscaler("", "{type: Webhook}"), want: size("10", "5", "100"), notes: []string{"already has the autoscaler s"},
		},
	})
}

// The reference is the size that Agones' applyBufferPolicy gives.
func TestAPercentageKeepsAsManySparesAsAgones(t *testing.T) {
	for percent := 1; percent < 100; percent++ {
		result, err := convertText(autoscaled("", fmt.Sprintf("{type: Buffer, buffer: {bufferSize: %d%%, maxReplicas: 9}}", percent)), HealthNone)
		require.NoError(t, err)
		var w api.Workload
		require.NoError(t, yaml.Unmarshal([]byte(result.Manifest), &w))
		for inUse := 1; inUse <= 100; inUse++ {
			theirs := int(math.Ceil(float64(inUse*100)/float64(100-percent))) - inUse
			assert.Contains(t, []int{theirs, theirs + 1}, w.Spec.Spares(inUse), "%d%% with %d in use", percent, inUse)
		}
	}
}
