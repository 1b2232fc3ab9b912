# docker compose -f docker-compose.yml -f docker/compose.gpu.yml up
# The host needs an NVIDIA driver and the NVIDIA Container Toolkit.

x-gpu: &gpu
  environment:
    KTSERVE_DEVICE: cuda
  deploy:
    resources:
      reservations:
        devices:
          - {driver: nvidia, count: 1, capabilities: [gpu]}

services:
  api:
    <<: *gpu
    image: ktserve-api-gpu
    build: {target: api-gpu}
  worker:
    <<: *gpu
    image: ktserve-worker-gpu
    build: {target: worker-gpu}
