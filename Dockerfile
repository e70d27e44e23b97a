ARG BASE=python:3.14-slim

FROM ${BASE} AS build
RUN python3 -m venv /opt/nearword
COPY requirements/runtime.txt /source/
RUN /opt/nearword/bin/pip install --no-cache-dir --no-deps -r /source/runtime.txt
COPY pyproject.toml README.md /source/
COPY app /source/app
COPY workers /source/workers
COPY nearword /source/nearword
RUN /opt/nearword/bin/pip install --no-cache-dir --no-deps /source

FROM ${BASE}
RUN useradd --uid 10001 --create-home nearword && install -d -o nearword -m 700 /data /secrets
COPY --from=build /opt/nearword /opt/nearword
ENV PATH=/opt/nearword/bin:$PATH \
    NEARWORD_HOST=0.0.0.0 \
    NEARWORD_DATA_DIR=/data \
    NUMBA_CACHE_DIR=/data/kernels
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=8s --start-period=30s \
    CMD ["python3", "-c", "import urllib.request as r; from app.settings import Settings; r.build_opener(r.ProxyHandler({})).open(f\"http://127.0.0.1:{Settings().port}/readyz\")"]
CMD ["nearword", "serve"]
