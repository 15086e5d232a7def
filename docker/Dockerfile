# Build from the repository's root: docker build -f docker/Dockerfile -t botcmds .
FROM python:3.12-slim AS build
WORKDIR /src
COPY pyproject.toml README.md LICENSE ./
COPY botcmds botcmds
COPY adapters adapters
COPY locales locales
RUN python -m venv --without-pip /venv
RUN python -m pip --python /venv/bin/python install --no-cache-dir .

FROM python:3.12-slim
COPY --from=build /venv /venv
# The uid and the home of OpenClaw's own image, so that shared files have one owner and one path.
RUN useradd --uid 1000 --create-home --home-dir /home/node node
RUN install -d -o node -g node -m 700 /data
USER 1000:1000
ENV PATH=/venv/bin:$PATH HOME=/home/node BOTCMDS_HOME=/data PYTHONUNBUFFERED=1
VOLUME /data
HEALTHCHECK --interval=30s --timeout=10s --start-period=20s CMD ["botcmds", "doctor", "--alive"]
ENTRYPOINT ["botcmds"]
CMD ["run"]
