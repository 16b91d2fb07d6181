# Every role on one host. docs/deploy.md is the manual.
name: cutwatch

x-cutwatch: &cutwatch
  build:
    context: .
    dockerfile: deploy/Dockerfile
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: &logging
    driver: local
  environment:
    CUTWATCH_KAFKA: kafka:19092
    CUTWATCH_REDIS: redis://redis:6379/0
    CUTWATCH_DATABASE: postgresql://cutwatch@postgres:5432/cutwatch
    CUTWATCH_WEBHOOK_URL: ${CUTWATCH_WEBHOOK_URL:-}
    CUTWATCH_WEBHOOK_SECRET: ${CUTWATCH_WEBHOOK_SECRET:-}
    # Outside the URLs, so that no character needs escaping.
    CUTWATCH_DATABASE_PASSWORD: &password ${POSTGRES_PASSWORD:?choose one and put it in .env}
    CUTWATCH_REDIS_PASSWORD: &redis-password ${REDIS_PASSWORD:?choose one and put it in .env}
    CUTWATCH_LOG_FORMAT: ${CUTWATCH_LOG_FORMAT:-text}
    # Reached only from the other containers, so replicas need no ports of their own.
    CUTWATCH_METRICS_PORT: 9640
    CUTWATCH_METRICS_HOST: 0.0.0.0
  depends_on:
    kafka: { condition: service_healthy }
    redis: { condition: service_healthy }
    postgres: { condition: service_healthy }

x-role: &role
  <<: *cutwatch
  restart: unless-stopped
  # Time to flush, checkpoint and leave the consumer group.
  stop_grace_period: 30s
  healthcheck:
    # Straight to the port, past any proxy that Docker hands the container.
    test:
      - CMD
      - python
      - -c
      - |
        import http.client, sys
        role = http.client.HTTPConnection("127.0.0.1", 9640)
        role.request("GET", "/readyz")
        answer = role.getresponse()
        print(answer.read().decode())
        sys.exit(answer.status != 200)
    interval: 10s
    timeout: 5s
    # The first start compiles the kernel.
    start_period: 120s
  volumes:
    - home:/var/lib/cutwatch
    - kernel-cache:/var/cache/cutwatch

services:
  monitor:
    <<: *role
    command: [monitor]
    deploy:
      replicas: ${MONITORS:-1}

  process:
    <<: *role
    command: [process]

  recompute:
    <<: *role
    command: [recompute, --every, "2"]

  # For the machines that have a reaction in cutwatch.toml. It needs neither SQL nor Redis.
  react:
    <<: *role
    command: [react]
    depends_on:
      kafka: { condition: service_healthy }

  # It starts once there is a user: docker compose run --rm cli users add NAME --role engineer
  serve:
    <<: *role
    command: [serve, --host, 0.0.0.0]
    ports:
      - ${CONSOLE_ADDRESS:-127.0.0.1}:${CONSOLE_PORT:-8640}:8640

  # For the machines that have an adapter in cutwatch.toml. Never more than one.
  adapter:
    <<: *role
    profiles: [adapter]
    command: [adapter]

  prometheus:
    image: prom/prometheus:v3.5.0
    profiles: [prometheus]
    restart: unless-stopped
    logging: *logging
    ports:
      - 127.0.0.1:${PROMETHEUS_PORT:-9090}:9090
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]
      interval: 10s
      timeout: 5s

  cli:
    <<: *cutwatch
    profiles: [cli]
    working_dir: /traces
    volumes:
      - home:/var/lib/cutwatch
      - kernel-cache:/var/cache/cutwatch
      - type: bind
        source: ${CUTWATCH_TRACES:-./traces}
        target: /traces
        read_only: true
        bind: { create_host_path: true }

  kafka:
    image: apache/kafka:4.4.0
    logging: *logging
    restart: unless-stopped
    stop_grace_period: 30s
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      # Containers and the host know the broker by different names, so each gets a listener.
      KAFKA_LISTENERS: INTERNAL://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092,HOST://127.0.0.1:${KAFKA_PORT:-9092}
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    ports:
      - 127.0.0.1:${KAFKA_PORT:-9092}:9092
    volumes:
      - kafka:/var/lib/kafka/data
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 20s
      timeout: 15s
      start_period: 60s

  redis:
    image: redis:7-alpine
    logging: *logging
    restart: unless-stopped
    # A cache that cutwatch rebuilds from SQL needs no snapshots and no volume.
    command: [redis-server, --save, "", --requirepass, *redis-password]
    environment:
      REDISCLI_AUTH: *redis-password
    ports:
      - 127.0.0.1:${REDIS_PORT:-6379}:6379
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -qx PONG]
      interval: 5s
      timeout: 3s

  postgres:
    image: postgres:17-alpine
    logging: *logging
    restart: unless-stopped
    environment:
      POSTGRES_USER: cutwatch
      POSTGRES_DB: cutwatch
      POSTGRES_PASSWORD: *password
    ports:
      - 127.0.0.1:${POSTGRES_PORT:-5432}:5432
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: the temporary server of the first start answers only on the socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, cutwatch]
      interval: 5s
      timeout: 3s
      start_period: 30s

volumes:
  home:
  kernel-cache:
  kafka:
  postgres:
  prometheus:
