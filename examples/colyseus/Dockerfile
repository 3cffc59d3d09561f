# docker build -t zaroz-colyseus:dev examples/colyseus
FROM node:22-alpine
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY server.mjs ./
ENTRYPOINT ["node", "/app/server.mjs"]
