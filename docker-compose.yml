# docker compose up -d                               starts everything
# docker compose exec api cat /secrets/api_key       prints the first key
# docker compose up -d --scale worker=4              adds workers
name: nearword

x-nearword: &nearword
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  environment: &environment
    NEARWORD_DATABASE_URL: postgresql://nearword@postgres:5432/nearword
    NEARWORD_DATABASE_PASSWORD_FILE: /secrets/database_password
  volumes:
    - data:/data
    - secrets:/secrets:ro
  depends_on:
    postgres:
      condition: service_healthy

services:
  init:
    build: .
    command: [nearword, secrets, /secrets]
    healthcheck:
      disable: true
    volumes:
      - secrets:/secrets

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: nearword
      POSTGRES_DB: nearword
      POSTGRES_PASSWORD_FILE: /secrets/database_password
    healthcheck:
      # Over TCP, since the server that runs during first set-up listens on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, nearword]
      interval: 2s
      retries: 30
    volumes:
      - postgres:/var/lib/postgresql/data
      - secrets:/secrets:ro
    depends_on:
      init:
        condition: service_completed_successfully

  api:
    <<: *nearword
    command: [nearword, serve, --workers, "0"]
    environment:
      <<: *environment
      NEARWORD_FIRST_KEY_FILE: /secrets/api_key
    ports:
      # Keys travel in the clear without TLS, so other machines are let in only by choice.
      - "${NEARWORD_PUBLISH:-127.0.0.1:8000}:8000"

  worker:
    <<: *nearword
    command: [nearword, worker]
    healthcheck:
      test: [CMD, nearword, check-worker]
      interval: 15s
      timeout: 14s
      start_period: 30s

volumes:
  data:
  postgres:
  secrets:
