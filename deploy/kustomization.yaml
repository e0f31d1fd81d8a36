# kubectl apply -k deploy; see docs/deployment.md for the images and the secret.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: decalage

resources:
  - kubernetes/redis.yaml
  - kubernetes/ingest.yaml
  - kubernetes/workers.yaml
  - kubernetes/prometheus.yaml
  - kubernetes/scaling.yaml

# What all pods share.
patches:
  - path: kubernetes/confined.yaml
    target: {kind: Deployment|StatefulSet}

configMapGenerator:
  - name: prometheus
    files: [prometheus/prometheus.yml, prometheus/alerts.yml]

images:
  - {name: decalage-ingest, newName: registry.example.org/decalage-ingest, newTag: 0.3.0}
  - {name: decalage-worker, newName: registry.example.org/decalage-worker, newTag: 0.3.0}
