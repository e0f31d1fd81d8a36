apiVersion: apps/v1
kind: StatefulSet
metadata: {name: redis}
spec:
  serviceName: redis
  replicas: 1
  selector:
    matchLabels: {app: redis}
  template:
    metadata:
      labels: {app: redis}
    spec:
      containers:
        - name: redis
          image: docker.io/library/redis:7.2-bookworm
          command: [redis-server, --dir, /data, --requirepass, $(REDISCLI_AUTH)]
          args: [--appendonly, "yes", --appendfsync, always, --save, ""]
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: {name: decalage, key: redis-password}
          readinessProbe:
            exec: {command: [redis-cli, -e, ping]}
            periodSeconds: 2
          resources:
            requests: {cpu: 250m, memory: 512Mi}
          volumeMounts: [{name: sessions, mountPath: /data}]
  volumeClaimTemplates:
    - metadata: {name: sessions}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
---
apiVersion: v1
kind: Service
metadata: {name: redis}
spec:
  selector: {app: redis}
  ports: [{name: redis, port: 6379}]
