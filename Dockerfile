# Any Debian-like image with python3 (3.11 or newer) and its venv module.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
# Empty leaves Dask out.
ARG EXTRAS=cluster
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
COPY . .
RUN python3 -m venv /opt/treeserve \
    && /opt/treeserve/bin/pip install -c constraints.txt ".${EXTRAS:+[$EXTRAS]}"
# -P takes the installed package: the cache knows a kernel by its path.
RUN NUMBA_CACHE_DIR=/var/cache/treeserve /opt/treeserve/bin/python -P -m core.precompile

FROM ${BASE}
RUN useradd --uid 10001 --user-group --home-dir /data --no-create-home treeserve \
    && install -d -o treeserve -g treeserve -m 700 /data
COPY --from=build /opt/treeserve /opt/treeserve
# Writable, because another model of CPU compiles its own kernels.
COPY --from=build --chown=10001:10001 /var/cache/treeserve /var/cache/treeserve
ENV PATH=/opt/treeserve/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/treeserve \
    TREESERVE_DATABASE_URL=sqlite:////data/treeserve.db
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=10s --start-period=60s CMD ["python", "-c", \
    "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/health/ready'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["treeserve"]
CMD ["serve", "--host", "0.0.0.0"]
