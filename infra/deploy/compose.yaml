# Everything on one machine. Put the four variables that it asks for in a .env file beside this one.
name: fanfare

x-fanfare: &fanfare
  build: { context: ../.., dockerfile: infra/deploy/Dockerfile }
  init: true
  volumes: [store:/data]
  environment:
    DATABASE_URL: postgres://fanfare:${POSTGRES_PASSWORD:?letters and digits}@postgres/fanfare
    REDIS_URL: redis://redis
    KAFKA_BROKERS: kafka:9092
    TEMPORAL_ADDRESS: temporal:7233
    FANFARE_PUBLIC_PORT: 8081
    FANFARE_PUBLIC_URL: ${FANFARE_PUBLIC_URL:?where recipients reach port 8081}
    FANFARE_ENCRYPTION_KEYS: ${FANFARE_ENCRYPTION_KEYS:?openssl rand -hex 32}
    FANFARE_SIGNING_KEYS: ${FANFARE_SIGNING_KEYS:?openssl rand -hex 32}

services:
  migrate:
    <<: *fanfare
    command: migrate
    restart: on-failure
    depends_on: [postgres, redis, kafka, temporal]

  fanfare:
    <<: *fanfare
    restart: unless-stopped
    stop_grace_period: 70s
    ports: ["127.0.0.1:8080:8080", "127.0.0.1:8081:8081"]
    depends_on:
      migrate: { condition: service_completed_successfully }

  postgres:
    image: postgres:18
    restart: unless-stopped
    command: -c shared_buffers=512MB -c max_wal_size=4GB -c max_connections=200 -c jit=off
    environment:
      POSTGRES_USER: fanfare
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: [postgres:/var/lib/postgresql]

  redis:
    image: redis:8
    restart: unless-stopped
    volumes: [redis:/data]

  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: [kafka:/var/lib/kafka/data]

  # The development server. `fanfare recover --postgres-is-current` rebuilds what it holds.
  temporal:
    image: temporalio/temporal:1.7.0
    restart: unless-stopped
    command: server start-dev --ip 0.0.0.0 --db-filename /home/temporal/temporal.db
    ports: ["127.0.0.1:8233:8233"]
    volumes: [temporal:/home/temporal]

volumes:
  store:
  postgres:
  redis:
  kafka:
  temporal:
