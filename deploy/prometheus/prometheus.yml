# For docker-compose.yml, where a service's name resolves to each of its replicas.
global:
  scrape_interval: 10s
  evaluation_interval: 10s
rule_files: [rules.yml]
scrape_configs:
  - job_name: cutwatch
    dns_sd_configs:
      - names: [monitor, process, recompute, serve, adapter, react]
        type: A
        port: 9640
        refresh_interval: 10s
