# A Databricks Asset Bundle: a nightly job on serverless compute. docs/databricks.md explains it.
#   cd conf && databricks bundle deploy && databricks bundle run recommend
bundle:
  name: polarspark

variables:
  ratings:
    description: The table of ratings.
    default: main.reco.ratings
  output:
    description: The result folder, in a volume.
    default: /Volumes/main/reco/results/daily
  tables:
    description: The prefix of the result's tables in the catalog.
    default: main.reco.daily_

sync:
  paths:
    - ..

artifacts:
  polarspark:
    type: whl
    path: ..
    build: make wheels
    files:
      - source: ../dist/managed/*.whl

resources:
  jobs:
    recommend:
      name: polarspark recommend
      max_concurrent_runs: 1
      schedule:
        quartz_cron_expression: 0 0 3 * * ?
        timezone_id: UTC
        pause_status: PAUSED
      environments:
        - environment_key: polarspark
          spec:
            environment_version: "3"
            dependencies:
              - ../dist/managed/*.whl
      tasks:
        - task_key: recommend
          environment_key: polarspark
          python_wheel_task:
            package_name: polarspark
            entry_point: job
            parameters:
              - recommend
              - --input
              - table:${var.ratings}
              - --output
              - ${var.output}
              - --output-tables
              - ${var.tables}
              - --strategy
              - bridge
              - --overwrite

targets:
  default:
    default: true
