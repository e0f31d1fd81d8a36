global:
  scrape_interval: 10s
  evaluation_interval: 10s

rule_files: [alerts.yml]

scrape_configs:
  # Any replica of ingest reports on the whole pipeline.
  - job_name: decalage
    authorization:
      credentials_file: /run/secrets/token
    static_configs:
      - targets: ["ingest:8000"]
