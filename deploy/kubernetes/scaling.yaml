# Needs KEDA. A stage gets a replica for each threshold's worth of its query, and has 16 partitions
# to share out. Two replicas at least let one take over from the other at once.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: segmenter}
spec:
  scaleTargetRef: {name: segmenter}
  minReplicaCount: 2
  maxReplicaCount: 16
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.decalage.svc:9090
        query: max(avg_over_time(decalage_backlog_entries{stage="segmenter"}[1m]))
        threshold: "5"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: translator}
spec:
  scaleTargetRef: {name: translator}
  minReplicaCount: 2
  maxReplicaCount: 16
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.decalage.svc:9090
        query: max(avg_over_time(decalage_backlog_entries{stage="translator"}[1m]))
        threshold: "5"
---
# Ingest has no queue. Its work grows with the audience.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: ingest}
spec:
  scaleTargetRef: {name: ingest}
  minReplicaCount: 2
  maxReplicaCount: 8
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.decalage.svc:9090
        query: max(decalage_viewers)
        threshold: "500"
