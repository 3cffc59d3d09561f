# One match on the Workload of workload.yaml. Deleting this releases the unit.
apiVersion: zaroz.dev/v1
kind: Allocation
metadata:
  name: match-1
spec:
  workload: duel
  userData: {map: canyon, players: [ana, bo]}
