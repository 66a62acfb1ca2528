# paydesk on one machine, with PostgreSQL. The steps are in docs/deployment.md.
name: paydesk

x-confined: &confined
  user: ${RUN_AS:?set it in .env}
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  restart: unless-stopped

x-store: &store
  PAYDESK_STORE__URL: postgresql+psycopg://paydesk@database/paydesk
  PGPASSWORD: ${DATABASE_PASSWORD:?set it in .env}

x-paydesk: &paydesk
  <<: *confined
  build: ..
  init: true
  stop_grace_period: 20s
  environment: *store
  volumes: [./config:/config:ro]
  depends_on: &after-init
    init: {condition: service_completed_successfully}

x-caddy: &caddy
  <<: *confined
  image: caddy:2
  # The image's binary carries this capability, and does not start without it.
  cap_add: [NET_BIND_SERVICE]
  environment: &caddy-folders
    XDG_CONFIG_HOME: /tmp
    XDG_DATA_HOME: /tmp

x-probe: &probe
  interval: 30s
  timeout: 15s
  start_period: 60s

services:
  database:
    <<: *confined
    image: postgres:17
    user: postgres
    tmpfs: [/tmp, "/var/run/postgresql:mode=1777"]
    environment:
      POSTGRES_USER: paydesk
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?set it in .env}
    volumes: [database:/var/lib/postgresql/data]
    networks: [store]
    healthcheck:
      <<: *probe
      # Over TCP: the server that sets up a new database answers on its socket only.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=paydesk]
      interval: 5s

  init:
    <<: *paydesk
    command: [init]
    restart: "no"
    volumes: [./config:/config]
    networks: [store, default]
    depends_on:
      database: {condition: service_healthy}

  receiver:
    <<: *paydesk
    command: [receive]
    environment:
      <<: *store
      PAYDESK_RECEIVER__HOST: 0.0.0.0
      PAYDESK_RECEIVER__PORT: "8600"
      PAYDESK_RECEIVER__BEHIND_PROXY: "true"
    networks: [store, webhooks]
    healthcheck:
      <<: *probe
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8600/healthz')"]

  worker:
    <<: *paydesk
    command: [work]
    networks: [store, default]
    healthcheck:
      <<: *probe
      test: [CMD, paydesk, doctor, --alive, worker]

  # It listens on the loopback that it shares with sign-in, so nothing else can reach it.
  dashboard:
    <<: *paydesk
    command: [dashboard]
    network_mode: service:sign-in
    environment:
      <<: *store
      PAYDESK_DASHBOARD__PORT: "8501"
      PAYDESK_DASHBOARD__URL: http://localhost:8501
      PAYDESK_DASHBOARD__PROXY__USER_HEADER: X-Paydesk-User
      PAYDESK_DASHBOARD__PROXY__ADDRESSES: '["127.0.0.1"]'
      PAYDESK_DASHBOARD__USERS: ${DASHBOARD_ROLES:?set it in .env}
    depends_on:
      <<: *after-init
      sign-in: {condition: service_started, restart: true}
    healthcheck:
      <<: *probe
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8501/_stcore/health')"]

  sign-in:
    <<: *caddy
    volumes: [./sign-in.Caddyfile:/etc/caddy/Caddyfile:ro]
    secrets: [users]
    ports: ["127.0.0.1:8501:8080"]
    networks: [store, default]
    healthcheck:
      <<: *probe
      test: [CMD-SHELL, "wget -S --spider http://127.0.0.1:8080 2>&1 | grep -q ' 401 '"]

  proxy:
    <<: *caddy
    environment:
      <<: *caddy-folders
      XDG_DATA_HOME: /certificates
      WEBHOOK_HOST: ${WEBHOOK_HOST:?set it in .env}
    volumes:
      - ./webhooks.Caddyfile:/etc/caddy/Caddyfile:ro
      - ./certificates:/certificates
    # Port 80 only answers the certificate authority's challenge.
    ports: ["80:8080", "443:8443"]
    networks: [webhooks]
    healthcheck:
      <<: *probe
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:8081"]

networks:
  store: {internal: true}
  webhooks: {}
  default: {}

volumes:
  database: {}

secrets:
  users: {file: ./users}
