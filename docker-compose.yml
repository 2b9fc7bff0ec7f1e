# Servers for running the lessons with plain "go run". The checks do not use them.
#
#   docker compose up --wait      amqp://guest:guest@localhost:5672, web UI on http://localhost:15672
#   docker compose restart        durable queues and persistent messages survive
#   docker compose down --volumes
#
#   docker compose --profile cluster up --wait     also three nodes on 5673 to 5675, web UIs on 15673 to 15675
#   docker compose --profile postgres up --wait    also postgres://ackbook:ackbook@localhost:5432/ackbook
#   docker compose --profile cluster --profile postgres down --volumes
name: ackbook

x-rabbitmq: &rabbitmq
  image: rabbitmq:4.2.5-management
  # As root, an early health check could create Erlang's cookie file and lock the server out of it.
  user: rabbitmq
  healthcheck:
    test: [CMD-SHELL, "rabbitmq-diagnostics -q check_running && rabbitmq-diagnostics -q check_port_listener 5672"]
    interval: 10s
    timeout: 30s
    start_period: 60s
    retries: 3

x-node: &node
  <<: *rabbitmq
  profiles: [cluster]
  environment:
    RABBITMQ_CONFIG_FILE: /var/lib/rabbitmq/cluster.conf
    CONFIG: |
      cluster_formation.peer_discovery_backend = classic_config
      cluster_formation.classic_config.nodes.1 = rabbit@node1
      cluster_formation.classic_config.nodes.2 = rabbit@node2
      cluster_formation.classic_config.nodes.3 = rabbit@node3
  # Nodes trust those that have the same cookie. In production, keep it secret.
  command:
    - sh
    - -c
    - |
      umask 077
      printf ackbook >/var/lib/rabbitmq/.erlang.cookie
      printf %s "$$CONFIG" >"$$RABBITMQ_CONFIG_FILE"
      exec rabbitmq-server

# RabbitMQ files its data under the host's name, so a new container needs the old one's.
# The passwords are public, so only this machine may connect.
services:
  rabbitmq:
    <<: *rabbitmq
    hostname: ackbook
    ports: ["127.0.0.1:5672:5672", "127.0.0.1:15672:15672"]
    volumes: ["data:/var/lib/rabbitmq"]

  node1:
    <<: *node
    hostname: node1
    ports: ["127.0.0.1:5673:5672", "127.0.0.1:15673:15672"]
    volumes: ["node1:/var/lib/rabbitmq"]

  node2:
    <<: *node
    hostname: node2
    ports: ["127.0.0.1:5674:5672", "127.0.0.1:15674:15672"]
    volumes: ["node2:/var/lib/rabbitmq"]

  node3:
    <<: *node
    hostname: node3
    ports: ["127.0.0.1:5675:5672", "127.0.0.1:15675:15672"]
    volumes: ["node3:/var/lib/rabbitmq"]

  postgres:
    image: postgres:18-alpine
    profiles: [postgres]
    environment:
      POSTGRES_USER: ackbook
      POSTGRES_PASSWORD: ackbook
      POSTGRES_DB: ackbook
    ports: ["127.0.0.1:5432:5432"]
    # From version 18 the image keeps its data below this folder, and no longer in its subfolder "data".
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      # Over TCP, because the server that the image runs while it sets up listens only on a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=ackbook]
      interval: 5s
      timeout: 30s
      start_period: 60s
      retries: 3

volumes:
  data:
  node1:
  node2:
  node3:
  postgres:
