FROM python:3.12-slim AS base
ENV PYTHONUNBUFFERED=1 PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
RUN useradd --create-home --uid 10001 esfair
WORKDIR /opt/esfair
COPY pyproject.toml README.md LICENSE ./
COPY esfair esfair

FROM base AS tests
ARG CLIENT=elasticsearch
RUN pip install --editable ".[test]" "$CLIENT"
COPY . .
USER 10001
CMD ["pytest", "-p", "no:cacheprovider", "integration"]

# Last, so that a plain `docker build` makes it. Mount a policy that listens on 0.0.0.0:9201.
FROM base AS proxy
RUN pip install ".[redis]"
USER 10001
WORKDIR /home/esfair
EXPOSE 9201
HEALTHCHECK --interval=5s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "from urllib.request import urlopen; urlopen('http://127.0.0.1:9201/_esfair/health')"]
ENTRYPOINT ["esfair"]
CMD ["serve", "--config", "/etc/esfair/policy.yml"]
