# One image for servers and workers. docs/deployment.md explains the two build arguments.
FROM python:3.11-slim-bookworm AS build

# cpu or cuda. PyPI's torch brings the CUDA libraries with it, so both use the same base image.
ARG DEVICE=cpu
# baked or mounted.
ARG MODELS=baked
ENV PATH=/opt/cohortscribe/bin:$PATH PIP_NO_CACHE_DIR=1
WORKDIR /source

COPY requirements.txt requirements-services.txt ./
RUN python -m venv /opt/cohortscribe \
    && case "$DEVICE" in \
        cpu) pip install --no-deps --index-url https://download.pytorch.org/whl/cpu $(grep ^torch requirements.txt) ;; \
        cuda) ;; \
        *) echo "DEVICE must be cpu or cuda." >&2; exit 1 ;; \
    esac \
    && pip install --requirement requirements.txt --requirement requirements-services.txt

COPY . .
RUN pip install --no-deps . \
    && mkdir /opt/pretrained \
    && case "$MODELS" in \
        baked) cohortscribe fetch_models /opt/pretrained ;; \
        mounted) ;; \
        *) echo "MODELS must be baked or mounted." >&2; exit 1 ;; \
    esac


FROM python:3.11-slim-bookworm

# A new volume takes the owner of the folder that it is mounted on.
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /data cohortscribe \
    && install --directory --owner cohortscribe --group cohortscribe --mode 700 /data /storage
COPY --from=build /opt /opt
ENV PATH=/opt/cohortscribe/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    COHORTSCRIBE_DATA=/data \
    COHORTSCRIBE_PRETRAINED=/opt/pretrained
USER 10001:10001
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["cohortscribe"]
CMD ["serve", "--host", "0.0.0.0"]
