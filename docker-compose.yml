# Needs DECALAGE_TOKEN and REDIS_PASSWORD in .env; see docs/deployment.md.
name: decalage

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-service: &service
  <<: *confined
  init: true
  read_only: true
  tmpfs: [/tmp]
  depends_on:
    redis: {condition: service_healthy}

x-redis-url: &redis-url
  DECALAGE_REDIS: redis://:${REDIS_PASSWORD:?set it in .env, to letters and digits}@redis:6379

# A setting with no value is passed on from .env, if it is there.
x-worker: &worker
  <<: *service
  volumes: [models:/models]
  environment: &worker-settings
    <<: *redis-url
    DECALAGE_THREADS:
    DECALAGE_METHOD:
    DECALAGE_PUNCTUATOR:
    DECALAGE_MODEL:
    DECALAGE_PAIR:
    DECALAGE_PASSES:
    DECALAGE_BEAM:
    HF_HUB_OFFLINE:

# A first start downloads and converts the models.
x-worker-check: &worker-check {interval: 15s, timeout: 10s, start_period: 20m}

services:
  redis:
    <<: *confined
    image: docker.io/library/redis:7.2-bookworm
    user: redis
    read_only: true
    command:
      - redis-server
      - --dir
      - /data
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --save
      - ""
      - --requirepass
      - ${REDIS_PASSWORD}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    volumes: [sessions:/data]
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 5s
      start_period: 5m

  ingest:
    <<: *service
    image: decalage-ingest
    build: {context: ., dockerfile: deploy/Dockerfile, args: {FLAVOUR: ingest}}
    command: [ingest]
    environment:
      <<: *redis-url
      DECALAGE_HOST: 0.0.0.0
      DECALAGE_TOKEN: ${DECALAGE_TOKEN:?set it in .env, to a long random string}
      DECALAGE_PUBLIC_URL:
      DECALAGE_ALLOW_SOURCE:
      DECALAGE_MAX_SESSIONS:
      DECALAGE_MAX_VIEWERS:
      DECALAGE_ABANDON_MINUTES:
      DECALAGE_RETENTION_DAYS:
    ports: ["${DECALAGE_PUBLISH:-127.0.0.1:8000}:8000"]
    healthcheck:
      test: [CMD, decalage, health, ingest]
      interval: 15s
      timeout: 10s
      start_period: 30s

  segmenter:
    <<: *worker
    image: decalage-segmenter
    build: &worker-build {context: ., dockerfile: deploy/Dockerfile, args: {FLAVOUR: worker}}
    command: [segmenter]
    healthcheck:
      <<: *worker-check
      test: [CMD, decalage, health, segmenter]

  translator:
    <<: *worker
    image: decalage-translator
    build: *worker-build
    command: [translator]
    healthcheck: &translator-check
      <<: *worker-check
      test: [CMD, decalage, health, translator]

  # docker compose --profile gpu up --scale translator=0
  translator-gpu:
    <<: *worker
    profiles: [gpu]
    image: decalage-gpu
    build: {context: ., dockerfile: deploy/Dockerfile, args: {FLAVOUR: gpu}}
    command: [translator]
    environment:
      <<: *worker-settings
      DECALAGE_DEVICE: cuda
    healthcheck: *translator-check
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  proxy:
    <<: *confined
    profiles: [tls]
    image: docker.io/library/caddy:2
    cap_add: [NET_BIND_SERVICE]
    environment:
      DECALAGE_PUBLIC_URL:
    ports: ["80:80", "443:443"]
    volumes: [./deploy/Caddyfile:/etc/caddy/Caddyfile:ro, certificates:/data]
    depends_on:
      ingest: {condition: service_healthy}

  prometheus:
    <<: *confined
    profiles: [monitoring]
    image: docker.io/prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes: [./deploy/prometheus:/etc/prometheus:ro, metrics:/prometheus]
    secrets: [token]

volumes:
  sessions:
  models:
  certificates:
  metrics:

secrets:
  token: {environment: DECALAGE_TOKEN}
