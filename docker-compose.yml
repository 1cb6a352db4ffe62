# Needs POSTGRES_PASSWORD, for example in .env. See docs/deployment.md.
name: treeserve

x-image: &image
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 20s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-database: &database
  TREESERVE_DATABASE_URL: postgresql://treeserve@postgres/treeserve
  # Outside the URL, a password may hold any character.
  PGPASSWORD: &password ${POSTGRES_PASSWORD:?set it in .env, for example from openssl rand -hex 24}

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: treeserve
      POSTGRES_PASSWORD: *password
    volumes: ["postgres:/var/lib/postgresql/data"]
    networks: [database]
    healthcheck:
      # Over TCP, because the server that sets up a new volume listens only on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, treeserve]
      interval: 2s
      retries: 30

  api:
    <<: *image
    command: [serve, --host, 0.0.0.0, --no-worker, --processes, "${API_PROCESSES:-1}"]
    environment:
      <<: *database
      TREESERVE_ADMIN_KEY: ${TREESERVE_ADMIN_KEY:-}
    ports: ["${API_ADDRESS:-127.0.0.1:8000}:8000"]
    networks: [default, database]
    depends_on:
      postgres: {condition: service_healthy}

  worker:
    <<: *image
    command: [worker]
    environment:
      <<: *database
      TREESERVE_DASK_SCHEDULER: ${TREESERVE_DASK_SCHEDULER:-}
    networks: [database, dask]
    healthcheck: {disable: true}
    depends_on:
      postgres: {condition: service_healthy}

  dask-scheduler:
    <<: *image
    profiles: [dask]
    entrypoint: [dask, scheduler, --no-dashboard]
    networks: [dask]
    healthcheck: {disable: true}

  dask-worker:
    <<: *image
    profiles: [dask]
    entrypoint: [dask, worker, "tcp://dask-scheduler:8786", --no-dashboard]
    networks: [dask]
    healthcheck: {disable: true}
    depends_on: [dask-scheduler]

# Dask runs any code that it is sent, so only the workers can reach it.
networks:
  database: {internal: true}
  dask: {internal: true}

volumes:
  postgres:
