# Gives the servers and workers the host's NVIDIA GPUs. The image must be built with DEVICE=cuda.
services:
  web-1: &gpu
    gpus: all
  web-2: *gpu
  worker-1: *gpu
  worker-2: *gpu
