# A TLS proxy, two servers, two workers, PostgreSQL, Redis and shared storage. docs/deployment.md says how to start it.
name: cohortscribe

x-service: &service
  restart: unless-stopped
  security_opt: [no-new-privileges:true]
  logging:
    driver: local

x-clinic: &clinic
  <<: *service
  image: cohortscribe
  pull_policy: never
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  stop_grace_period: 30s
  env_file: .env
  environment:
    COHORTSCRIBE_URL: ${COHORTSCRIBE_URL:?the https address that users open}
    COHORTSCRIBE_SECRET_KEY: ${COHORTSCRIBE_SECRET_KEY:?make one with openssl rand -hex 32}
    COHORTSCRIBE_PROXY: &proxy-address 172.30.90.2
    COHORTSCRIBE_STORAGE: ${COHORTSCRIBE_STORAGE:-/storage}
    DATABASE_URL: postgresql://cohortscribe:${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}@postgres/cohortscribe
    REDIS_URL: redis://:${REDIS_PASSWORD:?make one with openssl rand -hex 32}@redis
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

x-web: &web
  <<: *clinic
  command: [serve, --host, 0.0.0.0, --no-worker]
  healthcheck:
    test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/ready/')"]
    interval: 10s
    timeout: 5s
    start_period: 2m

x-worker: &worker
  <<: *clinic
  command: [worker]
  networks: [outside, back]

services:
  proxy:
    <<: *service
    image: nginx:stable
    ports: ["443:443"]
    volumes: [./nginx.conf:/etc/nginx/conf.d/default.conf:ro]
    secrets: [certificate, key]
    networks:
      front: {ipv4_address: *proxy-address}
    depends_on:
      web-1: {condition: service_healthy}
      web-2: {condition: service_healthy}

  # nginx looks their names up only once, so their addresses must outlast the containers.
  web-1:
    <<: *web
    volumes: [web-1:/data, storage:/storage]
    networks:
      front: {ipv4_address: 172.30.90.3}
      back:
  web-2:
    <<: *web
    volumes: [web-2:/data, storage:/storage]
    networks:
      front: {ipv4_address: 172.30.90.4}
      back:

  worker-1:
    <<: *worker
    volumes: [worker-1:/data, storage:/storage]
  worker-2:
    <<: *worker
    volumes: [worker-2:/data, storage:/storage]

  postgres:
    <<: *service
    image: postgres:15
    command: [postgres, -c, max_connections=200, -c, log_error_verbosity=terse, -c, log_min_error_statement=panic]
    shm_size: 1g
    environment:
      POSTGRES_USER: cohortscribe
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: [postgres:/var/lib/postgresql/data]
    networks: [back]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, cohortscribe]
      interval: 5s
      start_period: 1m

  # Jobs are rows in PostgreSQL, so Redis need keep nothing.
  redis:
    <<: *service
    image: redis:7.2
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?}
    networks: [back]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

networks:
  front:
    ipam:
      config: [{subnet: 172.30.90.0/24, ip_range: 172.30.90.128/25}]
  back: {internal: true}
  outside: # For ClinicalTrials.gov and S3.

volumes:
  postgres:
  storage:
  web-1:
  web-2:
  worker-1:
  worker-2:

secrets:
  certificate: {file: "${TLS_CERTIFICATE:?the path of a PEM certificate chain}"}
  key: {file: "${TLS_KEY:?the path of its key}"}
