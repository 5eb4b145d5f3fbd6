FROM python:3.12-slim AS build
COPY . /source
RUN python -m venv /opt/reconciler && /opt/reconciler/bin/pip install --no-cache-dir /source

FROM python:3.12-slim
# tini reaps the processes that git leaves in the background, such as `git gc --auto`.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git openssh-client tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /repo reconciler
COPY --from=build /opt/reconciler /opt/reconciler
ENV PATH=/opt/reconciler/bin:$PATH
USER 10001
WORKDIR /repo
ENTRYPOINT ["tini", "--", "reconciler"]
CMD ["--help"]
