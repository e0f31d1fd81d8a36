apiVersion: apps/v1
kind: Deployment
metadata: {name: prometheus}
spec:
  selector:
    matchLabels: {app: prometheus}
  template:
    metadata:
      labels: {app: prometheus}
    spec:
      containers:
        - name: prometheus
          image: docker.io/prom/prometheus:v3.5.0
          readinessProbe:
            httpGet: {path: /-/ready, port: 9090}
          resources:
            requests: {cpu: 50m, memory: 256Mi}
          volumeMounts:
            - {name: configuration, mountPath: /etc/prometheus}
            - {name: token, mountPath: /run/secrets}
            - {name: metrics, mountPath: /prometheus}
      volumes:
        - {name: configuration, configMap: {name: prometheus}}
        - name: token
          secret:
            secretName: decalage
            items: [{key: token, path: token}]
        - {name: metrics, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata: {name: prometheus}
spec:
  selector: {app: prometheus}
  ports: [{name: http, port: 9090}]
