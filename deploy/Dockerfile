# Build from the repository's root: docker build -f deploy/Dockerfile -t cutwatch .
FROM python:3.13-slim AS build
RUN python -m venv /opt/cutwatch
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY schemas schemas
COPY streams streams
RUN /opt/cutwatch/bin/pip install --no-cache-dir -c constraints.txt .

FROM python:3.13-slim
COPY --from=build /opt/cutwatch /opt/cutwatch
# These caches go where this user can write, even with a read-only root.
ENV PATH=/opt/cutwatch/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    CUTWATCH_HOME=/var/lib/cutwatch \
    NUMBA_CACHE_DIR=/var/cache/cutwatch \
    MPLCONFIGDIR=/var/cache/cutwatch/matplotlib
RUN useradd --uid 10001 --create-home cutwatch \
    && install -d -o cutwatch -g cutwatch "$CUTWATCH_HOME" "$NUMBA_CACHE_DIR"
USER 10001
WORKDIR /var/lib/cutwatch
VOLUME /var/lib/cutwatch
ENTRYPOINT ["cutwatch"]
CMD ["--help"]
