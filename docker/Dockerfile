# Targets: api, worker (adds torch and gensim), and api-gpu and worker-gpu.

FROM python:3.11-slim AS base
ENV PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/src/constraints.txt PIP_ROOT_USER_ACTION=ignore
ENV KTSERVE_DATA_DIR=/var/lib/ktserve
# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 10001 --create-home ktserve \
    && install -d -o ktserve -m 700 /var/lib/ktserve \
    && install -d -o ktserve -m 755 /run/ktserve
COPY . /src
RUN pip install '/src[s3]'

FROM base AS api
USER 10001
EXPOSE 8000
CMD ["ktserve", "serve", "--host", "0.0.0.0"]

FROM base AS worker
RUN pip install '/src[train]'
USER 10001
CMD ["ktserve", "worker"]

# The CPU build of ONNX Runtime hides the GPU build, so each image holds only one.
FROM api AS api-gpu
USER root
RUN pip uninstall --yes onnxruntime && pip install 'onnxruntime-gpu[cuda,cudnn]'
USER 10001

FROM worker AS worker-gpu
USER root
RUN pip uninstall --yes onnxruntime && pip install 'onnxruntime-gpu[cuda,cudnn]'
USER 10001
