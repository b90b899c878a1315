# `docker compose up` runs a simulated ward at https://localhost:8443.
# The settings are in deploy/config/smartbed.toml; docs/deploying.md has the rest.

name: smartbed

x-confined: &confined
  user: "10001:10001"
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  logging: &logging
    driver: local # It rotates logs, which the default driver does not.
  depends_on: &after-prepare
    prepare: { condition: service_completed_successfully }

x-stage: &stage
  <<: *confined
  image: smartbed:cpu
  pull_policy: never # It is built here, by `prepare`.
  environment:
    SMARTBED_ENV_FILE: /secrets/smartbed/smartbed.env
    SMARTBED_SERVER__TRUSTED_PROXIES: '["172.31.77.0/24"]'
  volumes:
    - ./deploy/config:/etc/smartbed:ro
    - smartbed-secrets:/secrets/smartbed:ro
    - data:/var/lib/smartbed
  networks: [back]
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }
    mosquitto: { condition: service_healthy }

services:
  # Builds the image, makes each missing secret, and gives each mat an account on the broker.
  prepare:
    <<: *confined
    image: smartbed:cpu
    build: { context: ., target: cpu }
    pull_policy: never
    command: [python, /opt/deploy/prepare.py, /secrets]
    restart: "no"
    healthcheck: { disable: true }
    depends_on: {}
    network_mode: none
    volumes:
      - ./deploy/config:/etc/smartbed:ro
      - smartbed-secrets:/secrets/smartbed
      - postgres-secrets:/secrets/postgres
      - redis-secrets:/secrets/redis
      - mosquitto-secrets:/secrets/mosquitto
      - mats-secrets:/secrets/mats
      - tls:/secrets/tls

  ingest:
    <<: *stage
    command: [smartbed, ingest]

  infer:
    <<: *stage
    command: [smartbed, infer]

  infer-gpu:
    <<: *stage
    profiles: [gpu]
    image: smartbed:gpu
    build: { context: ., target: gpu }
    command: [smartbed, infer]
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

  care:
    <<: *stage
    command: [smartbed, care]

  serve:
    <<: *stage
    command: [smartbed, serve]
    networks: [back, front]

  # It ends at once unless the settings say `simulated = true`.
  simulated-mats:
    <<: *stage
    command: [smartbed, simulate]
    restart: "no"
    healthcheck: { disable: true }
    environment:
      SMARTBED_ENV_FILE: /secrets/mats/simulator.env
    volumes:
      - ./deploy/config:/etc/smartbed:ro
      - mats-secrets:/secrets/mats:ro

  proxy:
    <<: *confined
    image: caddy:2-alpine
    command: [caddy, run, --config, /etc/caddy/Caddyfile]
    cap_add: [NET_BIND_SERVICE] # The image's binary carries it, and will not start without it.
    environment: { XDG_CONFIG_HOME: /tmp, XDG_DATA_HOME: /tmp }
    ports: ["8443:8443"]
    volumes:
      - ./deploy/Caddyfile:/etc/caddy/Caddyfile:ro
      - tls:/secrets/tls:ro
    networks: [front]
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "8443"]
      interval: 10s

  mosquitto:
    <<: *confined
    image: eclipse-mosquitto:2.0
    command: [mosquitto, -c, /mosquitto/config/mosquitto.conf]
    ports: ["8883:8883"]
    volumes:
      - ./deploy/mosquitto.conf:/mosquitto/config/mosquitto.conf:ro
      - mosquitto-secrets:/secrets/mosquitto # It adds the Mats page's accounts to its file.
      - tls:/secrets/tls:ro
    networks: [back]
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "1883"]
      interval: 10s

  redis:
    <<: *confined
    image: redis:7-alpine
    command: [redis-server, /secrets/redis/redis.conf]
    volumes:
      - redis-secrets:/secrets/redis:ro
    networks: [back]
    healthcheck:
      test: [CMD-SHELL, "redis-cli -p 6379 ping | grep -q NOAUTH"]
      interval: 10s

  # The image starts as root to set up its volume, and then becomes the user `postgres`.
  postgres:
    image: postgres:17-alpine
    restart: unless-stopped
    logging: *logging
    depends_on: *after-prepare
    shm_size: 256mb
    environment:
      POSTGRES_USER: smartbed
      POSTGRES_PASSWORD_FILE: /secrets/postgres/password
    volumes:
      - postgres-secrets:/secrets/postgres:ro
      - database:/var/lib/postgresql/data
    networks: [back]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -p, "5432", -U, smartbed]
      interval: 10s
      start_period: 60s

networks:
  back:
  front: # Only the proxy and the API are on it, so the API can believe the proxy's headers.
    ipam:
      config: [{ subnet: 172.31.77.0/24 }]

volumes:
  data:
  database:
  tls:
  mats-secrets:
  mosquitto-secrets:
  postgres-secrets:
  redis-secrets:
  smartbed-secrets:
