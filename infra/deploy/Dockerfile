# From the repository's root: docker build -f infra/deploy/Dockerfile -t fanfare .
FROM node:24-slim AS build
WORKDIR /app
COPY . .
RUN npm ci --ignore-scripts && npm run prepare && npm prune --omit=dev --ignore-scripts

FROM node:24-slim
# Temporal's worker checks certificates against the system's authorities.
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/*
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/bin/fanfare bin/
COPY --from=build /app/dist dist
COPY --from=build /app/node_modules node_modules
RUN mkdir /data && chown node /data
USER node
ENV NODE_ENV=production FANFARE_HOST=0.0.0.0 FANFARE_STORE=/data PATH=/app/bin:$PATH
EXPOSE 8080
ENTRYPOINT ["fanfare"]
CMD ["serve"]
