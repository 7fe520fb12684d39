# A standalone Spark cluster on one machine: a master and two workers. docs/cluster.md shows how to submit to it.
# Whoever reaches a master can run code on its workers, so only its web page is published, and only on loopback.
name: sparkrules

x-node: &node
  build:
    context: ..
    dockerfile: docker/Dockerfile
  init: true
  volumes:
    # The driver and the executors must see the data at one path.
    - ${SPARKRULES_INPUT:-../examples}:/input:ro
    - results:/results

services:
  master:
    <<: *node
    hostname: master
    command: spark-class org.apache.spark.deploy.master.Master --host master --port 7077
    environment:
      SPARK_MASTER_OPTS: -Dspark.master.rest.enabled=false
    ports:
      - 127.0.0.1:8080:8080
    healthcheck:
      test: [CMD, bash, -c, ": < /dev/tcp/master/7077"]
      interval: 5s
      retries: 24

  worker:
    <<: *node
    command: >-
      spark-class org.apache.spark.deploy.worker.Worker
      --cores ${WORKER_CORES:-1} --memory ${WORKER_MEMORY:-2g} --work-dir /tmp/work spark://master:7077
    deploy:
      replicas: 2
    depends_on:
      master:
        condition: service_healthy

volumes:
  results:
