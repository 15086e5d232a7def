# Adds botcmds to OpenClaw's own Compose project, and changes none of its services. In OpenClaw's folder:
#   docker compose -f docker-compose.yml -f THIS_FILE up -d --build --no-deps botcmds
services:
  botcmds:
    build:
      # Compose would take a relative path from OpenClaw's folder.
      context: ${BOTCMDS_SOURCE:?set it to the folder that holds botcmds' source}
      dockerfile: docker/Dockerfile
    # One loopback for both, so that the bridge and the gateway's RPC need no open port.
    network_mode: service:openclaw-gateway
    depends_on:
      openclaw-gateway:
        condition: service_started
        restart: true
    # OpenClaw's config may take its tokens from there.
    env_file:
      - path: .env
        required: false
    environment:
      # In .env, these are the host's.
      OPENCLAW_STATE_DIR: /home/node/.openclaw
      OPENCLAW_CONFIG_PATH: /home/node/.openclaw/openclaw.json
      OPENCLAW_WORKSPACE_DIR: /home/node/.openclaw/workspace
      OPENCLAW_GATEWAY_PORT: "18789"
      TZ: ${OPENCLAW_TZ:-UTC}
      OPENCLAW_GATEWAY_TOKEN:
      BOTCMDS_LANGUAGE:
      BOTCMDS_OWNERS:
      BOTCMDS_USER_TIMEZONE:
      BOTCMDS_TELEGRAM_TOKEN:
      BOTCMDS_DISCORD_TOKEN:
      BOTCMDS_FEISHU_APP_ID:
      BOTCMDS_FEISHU_APP_SECRET:
      BOTCMDS_FEISHU_DOMAIN:
    volumes:
      - ${OPENCLAW_CONFIG_DIR:-~/.openclaw}:/home/node/.openclaw
      - ${OPENCLAW_WORKSPACE_DIR:-~/.openclaw/workspace}:/home/node/.openclaw/workspace
      - botcmds-data:/data
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

volumes:
  botcmds-data:
