# Inturn on PostgreSQL. Untested: no container engine has run this file.
# It reads three secrets from a file named .env. Make each once, and keep them:
#   POSTGRES_PASSWORD and INTURN_OPERATOR_KEY   openssl rand -hex 24
#   INTURN_ENCRYPTION_KEY                       openssl rand -base64 32
services:
  inturn:
    build: .
    restart: unless-stopped
    stop_grace_period: 30s
    ports:
      - "127.0.0.1:7117:7117"
    environment:
      INTURN_DATABASE_URL: postgres://inturn:${POSTGRES_PASSWORD:?set it in .env}@postgres/inturn
      INTURN_OPERATOR_KEY: ${INTURN_OPERATOR_KEY:?set it in .env}
      INTURN_ENCRYPTION_KEY: ${INTURN_ENCRYPTION_KEY:?set it in .env}
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: inturn
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: ["CMD", "pg_isready", "-h", "127.0.0.1", "-U", "inturn"]
      interval: 2s
      retries: 30

volumes:
  postgres:
