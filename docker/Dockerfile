# One image for the master, the workers and the driver. From the project's folder:
#     docker build -f docker/Dockerfile -t sparkrules .
FROM python:3.15-slim-trixie

# Spark's scripts call ps.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends openjdk-21-jre-headless procps \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 spark \
    && install --directory --owner spark /results

# The environment is this user's, because Numba reads its cache only from a folder that it may write in.
USER spark
WORKDIR /home/spark
ENV PATH=/home/spark/venv/bin:$PATH

COPY --chown=spark pyproject.toml README.md LICENSE source/
COPY --chown=spark sparkrules source/sparkrules
RUN python -m venv venv \
    && venv/bin/pip install --no-cache-dir "./source[spark]" \
    && venv/bin/python -m sparkrules.deploy.warm

COPY --chown=spark conf conf
COPY --chown=spark examples examples
COPY --chown=spark jobs jobs

CMD ["sparkrules", "--help"]
