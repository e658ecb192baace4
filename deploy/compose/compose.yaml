# Copy env.example to .env, fill it in, then: docker compose up --detach --build
name: oletalk

services:
  line:
    build:
      context: ../..
      dockerfile: deploy/Dockerfile
    env_file: .env
    environment:
      OLETALK_DATABASE_URL: postgresql://oletalk:${DATABASE_PASSWORD:?Set it in .env}@database/oletalk
      OLETALK_PUBLIC_URL: https://${DOMAIN:?Set it in .env}
    deploy:
      replicas: 2
    depends_on:
      database:
        condition: service_healthy
    init: true
    restart: unless-stopped
    stop_grace_period: 60s
    volumes:
      - encoder:/data/cache

  database:
    image: postgres:17
    environment:
      POSTGRES_USER: oletalk
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD}
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=oletalk]
      interval: 5s
    restart: unless-stopped
    volumes:
      - database:/var/lib/postgresql/data

  proxy:
    image: caddy:2
    environment:
      DOMAIN: ${DOMAIN}
    ports:
      - "80:80"
      - "443:443"
    restart: unless-stopped
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data

volumes:
  database:
  encoder:
  certificates:
