# The highest priority short of Kubernetes' own classes. Those would not do: on a full node, the extra pod
# of a rolling update would preempt a running match.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: zaroz
value: 1000000000
preemptionPolicy: Never
