# docker compose up                                          API on http://127.0.0.1:8000
# docker compose exec api cat /var/lib/ktserve/admin.key     the admin key
name: ktserve

x-hardened: &hardened
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-ktserve: &ktserve
  <<: *hardened
  build: {context: ., dockerfile: docker/Dockerfile, target: api}
  init: true
  environment:
    KTSERVE_DATA_DIR: /var/lib/ktserve
    KTSERVE_SECRETS_DIR: /run/ktserve
    KTSERVE_ADMIN_KEY: ${KTSERVE_ADMIN_KEY:-}
    KTSERVE_CORS_ORIGINS: ${KTSERVE_CORS_ORIGINS:-}
  volumes:
    - data:/var/lib/ktserve
    - secrets:/run/ktserve:ro

services:
  # Makes this installation's passwords on the first start, and keeps them in a volume.
  secrets:
    <<: *hardened
    build: {context: ., dockerfile: docker/Dockerfile, target: api}
    volumes: ["secrets:/run/ktserve"]
    command:
      - sh
      - -ec
      - |
        cd /run/ktserve
        for name in postgres redis; do
          [ -s $$name-password ] || od -An -N24 -tx1 /dev/urandom | tr -dc 0-9a-f > $$name-password
        done
        echo "requirepass $$(cat redis-password)" > redis.conf
        echo "redis://:$$(cat redis-password)@redis:6379" > KTSERVE_REDIS_URL
        echo "postgresql://ktserve:$$(cat postgres-password)@postgres:5432/ktserve" > KTSERVE_DATABASE_URL

  postgres:
    <<: *hardened
    image: postgres:17
    user: postgres
    restart: unless-stopped
    shm_size: 256mb
    # Its default error reports quote rows, and so learner ids.
    command: [postgres, -c, log_error_verbosity=terse]
    environment:
      POSTGRES_USER: ktserve
      POSTGRES_PASSWORD_FILE: /run/ktserve/postgres-password
    volumes:
      - postgres:/var/lib/postgresql/data
      - secrets:/run/ktserve:ro
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -p, "5432", -U, ktserve]
      interval: 3s
      retries: 20
    depends_on:
      secrets: {condition: service_completed_successfully}

  # A cache only: nothing is saved, and what is evicted is rebuilt from PostgreSQL.
  redis:
    <<: *hardened
    image: redis:7
    user: redis
    restart: unless-stopped
    command: [redis-server, /run/ktserve/redis.conf, --save, "", --maxmemory, 1gb, --maxmemory-policy, allkeys-lru]
    volumes: ["secrets:/run/ktserve:ro"]
    healthcheck:
      test: [CMD-SHELL, "REDISCLI_AUTH=$$(cat /run/ktserve/redis-password) redis-cli -p 6379 ping | grep PONG"]
      interval: 3s
      retries: 20
    depends_on:
      secrets: {condition: service_completed_successfully}

  migrate:
    <<: *ktserve
    command: [ktserve, migrate]
    depends_on:
      postgres: {condition: service_healthy}

  api:
    <<: *ktserve
    restart: unless-stopped
    stop_grace_period: 30s
    command: [ktserve, serve, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:${KTSERVE_PORT:-8000}:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      start_period: 60s
    depends_on:
      migrate: {condition: service_completed_successfully}
      redis: {condition: service_healthy}

  worker:
    <<: *ktserve
    build: {context: ., dockerfile: docker/Dockerfile, target: worker}
    restart: unless-stopped
    command: [ktserve, worker]
    healthcheck:
      test: [CMD, ktserve, worker, --check]
      interval: 30s
      start_period: 60s
    depends_on:
      migrate: {condition: service_completed_successfully}

volumes:
  data:
  postgres:
  secrets:
