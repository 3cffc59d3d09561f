# Reserves one unit of the Workload in workload.yaml for a match. Delete the Allocation to release the unit.
apiVersion: zaroz.dev/v1
kind: Allocation
metadata:
  name: match-1
spec:
  workload: duel
  userData: {map: canyon, players: [ana, bo]}
