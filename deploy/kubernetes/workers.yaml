# The image holds the models, so that a new replica starts in seconds.
apiVersion: apps/v1
kind: Deployment
metadata: {name: segmenter}
spec:
  selector:
    matchLabels: {app: segmenter}
  template:
    metadata:
      labels: {app: segmenter}
    spec:
      containers:
        - name: segmenter
          image: decalage-worker
          args: [segmenter, --threads=1]
          envFrom:
            - configMapRef: {name: settings, optional: true}
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: decalage, key: redis-password}
            - {name: DECALAGE_REDIS, value: "redis://:$(REDIS_PASSWORD)@redis:6379"}
            - {name: HF_HUB_OFFLINE, value: "1"}
          readinessProbe:
            exec: {command: [decalage, health, segmenter]}
            periodSeconds: 15
            timeoutSeconds: 10
          resources:
            requests: {cpu: "1", memory: 2Gi}
          volumeMounts: [{name: scratch, mountPath: /tmp}]
      volumes: [{name: scratch, emptyDir: {}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: translator}
spec:
  selector:
    matchLabels: {app: translator}
  template:
    metadata:
      labels: {app: translator}
    spec:
      containers:
        - name: translator
          image: decalage-worker
          args: [translator, --threads=2]
          envFrom:
            - configMapRef: {name: settings, optional: true}
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: decalage, key: redis-password}
            - {name: DECALAGE_REDIS, value: "redis://:$(REDIS_PASSWORD)@redis:6379"}
            - {name: HF_HUB_OFFLINE, value: "1"}
          readinessProbe:
            exec: {command: [decalage, health, translator]}
            periodSeconds: 15
            timeoutSeconds: 10
          resources:
            requests: {cpu: "2", memory: 2Gi}
          volumeMounts: [{name: scratch, mountPath: /tmp}]
      volumes: [{name: scratch, emptyDir: {}}]
