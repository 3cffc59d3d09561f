# This is the highest priority below Kubernetes' own classes. Those classes preempt, so on a full node the
# extra pod of a rolling update would end a running match.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: zaroz
value: 1000000000
preemptionPolicy: Never
