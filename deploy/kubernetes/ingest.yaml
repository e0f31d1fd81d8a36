apiVersion: apps/v1
kind: Deployment
metadata: {name: ingest}
spec:
  selector:
    matchLabels: {app: ingest}
  template:
    metadata:
      labels: {app: ingest}
    spec:
      containers:
        - name: ingest
          image: decalage-ingest
          args: [ingest, --host=0.0.0.0]
          envFrom:
            - configMapRef: {name: settings, optional: true}
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: decalage, key: redis-password}
            - {name: DECALAGE_REDIS, value: "redis://:$(REDIS_PASSWORD)@redis:6379"}
            - name: DECALAGE_TOKEN
              valueFrom:
                secretKeyRef: {name: decalage, key: token}
          ports: [{name: http, containerPort: 8000}]
          # Not /readyz: ingest must go on storing words while a stage has no worker.
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
          livenessProbe:
            tcpSocket: {port: http}
            initialDelaySeconds: 10
          resources:
            requests: {cpu: 250m, memory: 256Mi}
---
apiVersion: v1
kind: Service
metadata: {name: ingest}
spec:
  selector: {app: ingest}
  ports: [{name: http, port: 8000}]
