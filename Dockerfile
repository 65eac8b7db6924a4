# Untested: no container engine has built this file.

# The full image has the compiler that better-sqlite3 needs where it has no prebuilt binary.
FROM node:24-bookworm AS build
WORKDIR /app
COPY . .
RUN npm ci && npm prune --omit=dev --ignore-scripts

FROM node:24-bookworm-slim
WORKDIR /app
COPY --from=build /app/package.json /app/LICENSE ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
RUN chmod +x dist/cli/main.js \
  && ln -s /app/dist/cli/main.js /usr/local/bin/inturn \
  && install -d -o node -g node -m 0700 /data

ENV NODE_ENV=production INTURN_HOST=0.0.0.0 INTURN_PORT=7117 INTURN_DATA_DIR=/data
USER node
VOLUME /data
EXPOSE 7117
HEALTHCHECK CMD ["node", "-e", "fetch(`http://127.0.0.1:${process.env.INTURN_PORT}/readyz`).then((answer) => process.exit(answer.ok ? 0 : 1))"]
ENTRYPOINT ["inturn"]
CMD ["serve"]
