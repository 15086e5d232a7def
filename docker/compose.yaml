# botcmds beside an OpenClaw gateway. If you already run one with Compose, copy the `botcmds`
# service and its volume into that file.
name: openclaw

services:
  openclaw-gateway:
    image: ${OPENCLAW_IMAGE:-openclaw/openclaw:latest}
    command: [node, dist/index.js, gateway, --bind, lan, --port, "18789"]
    environment:
      HOME: /home/node
      TZ: ${OPENCLAW_TZ:-UTC}
      OPENCLAW_GATEWAY_TOKEN:
    volumes:
      - &state ${OPENCLAW_CONFIG_DIR:-~/.openclaw}:/home/node/.openclaw
      - &workspace ${OPENCLAW_WORKSPACE_DIR:-~/.openclaw/workspace}:/home/node/.openclaw/workspace
    ports: ["127.0.0.1:18789:18789"]
    init: true
    restart: unless-stopped

  botcmds:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    # One loopback for both, so that the bridge and the gateway's RPC need no open port.
    network_mode: service:openclaw-gateway
    depends_on:
      openclaw-gateway:
        condition: service_started
        restart: true
    environment:
      TZ: ${OPENCLAW_TZ:-UTC}
      OPENCLAW_GATEWAY_TOKEN:
      BOTCMDS_LANGUAGE:
      BOTCMDS_USER_TIMEZONE:
      BOTCMDS_TELEGRAM_TOKEN:
      BOTCMDS_DISCORD_TOKEN:
      BOTCMDS_FEISHU_APP_ID:
      BOTCMDS_FEISHU_APP_SECRET:
      BOTCMDS_FEISHU_DOMAIN:
    volumes:
      - *state
      - *workspace
      - botcmds-data:/data
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

volumes:
  botcmds-data:
