# Every role on one host. docs/deploy.md is the manual.
name: cutwatch

x-cutwatch: &cutwatch
  build:
    context: .
    dockerfile: deploy/Dockerfile
  init: true
  environment:
    CUTWATCH_KAFKA: kafka:19092
    CUTWATCH_REDIS: redis://redis:6379/0
    CUTWATCH_DATABASE: postgresql://cutwatch@postgres:5432/cutwatch
    CUTWATCH_WEBHOOK_URL: ${CUTWATCH_WEBHOOK_URL:-}
    CUTWATCH_WEBHOOK_SECRET: ${CUTWATCH_WEBHOOK_SECRET:-}
    # Outside the URL, so that no character needs escaping.
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?choose a database password and put it in .env}
  depends_on:
    kafka: { condition: service_healthy }
    redis: { condition: service_healthy }
    postgres: { condition: service_healthy }

x-role: &role
  <<: *cutwatch
  restart: unless-stopped
  # Time to flush, checkpoint and leave the consumer group.
  stop_grace_period: 30s
  volumes:
    - home:/var/lib/cutwatch
    - kernel-cache:/var/cache/cutwatch

services:
  monitor:
    <<: *role
    command: [monitor]

  process:
    <<: *role
    command: [process]

  recompute:
    <<: *role
    command: [recompute, --every, "2"]

  # It starts once there is a user: docker compose run --rm cli users add NAME --role engineer
  serve:
    <<: *role
    command: [serve, --host, 0.0.0.0]
    ports:
      - ${CONSOLE_ADDRESS:-127.0.0.1}:${CONSOLE_PORT:-8640}:8640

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
    restart: unless-stopped
    # A cache that cutwatch rebuilds from SQL needs no snapshots and no volume.
    command: [redis-server, --save, ""]
    ports:
      - 127.0.0.1:${REDIS_PORT:-6379}:6379
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -qx PONG]
      interval: 5s
      timeout: 3s

  postgres:
    image: postgres:17-alpine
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
