# `docker build .` makes the CPU image, and `docker build --target gpu .` the one for NVIDIA GPUs.

FROM python:3.11-slim-trixie AS build
ENV PIP_CONSTRAINT=/src/constraints.txt PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /src
COPY . .
RUN python -m venv --without-pip /opt/smartbed \
    && pip --python /opt/smartbed/bin/python install --no-cache-dir .

FROM build AS build-cpu
# Most of the GPU wheel is CUDA kernels, so take the same release without them.
RUN version="$(/opt/smartbed/bin/python -c 'import onnxruntime; print(onnxruntime.__version__)')" \
    && pip --python /opt/smartbed/bin/python uninstall --yes onnxruntime-gpu \
    && pip --python /opt/smartbed/bin/python install --no-cache-dir "onnxruntime==$version"

FROM build AS build-gpu
# The versions are pinned by PIP_CONSTRAINT.
# hadolint ignore=DL3013
RUN pip --python /opt/smartbed/bin/python install --no-cache-dir ".[cuda]"

FROM python:3.11-slim-trixie AS runtime
# A new volume takes its owner from the folder that it is first mounted on.
RUN useradd --uid 10001 --no-create-home --home-dir /tmp smartbed \
    && install -d -o smartbed -g smartbed /var/lib/smartbed /secrets/smartbed /secrets/postgres \
        /secrets/redis /secrets/mosquitto /secrets/mats /secrets/tls
COPY deploy/prepare.py deploy/healthcheck /opt/deploy/
ENV PATH=/opt/smartbed/bin:$PATH \
    NUMBA_CACHE_DIR=/tmp/numba \
    SMARTBED_CONFIG=/etc/smartbed/smartbed.toml \
    SMARTBED_DATA_DIR=/var/lib/smartbed \
    SMARTBED_HEARTBEAT_DIR=/tmp/heartbeat \
    SMARTBED_SERVER__HOST=0.0.0.0
USER 10001
WORKDIR /var/lib/smartbed
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=60s CMD ["sh", "/opt/deploy/healthcheck"]
CMD ["smartbed", "run"]

FROM runtime AS gpu
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility SMARTBED_MODEL__PROVIDER=cuda
COPY --from=build-gpu /opt/smartbed /opt/smartbed

FROM runtime AS cpu
COPY --from=build-cpu /opt/smartbed /opt/smartbed
