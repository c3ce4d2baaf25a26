# Alert rules for Prometheus. List this file under rule_files in prometheus.yml.
# The rules expect one scrape job for each subnet. The job's name must start with "weft", and its
# targets must be all of that subnet's managers.
groups:
  - name: weft
    rules:
      - alert: WeftUnreachable
        expr: up{job=~"weft.*"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "weftd on {{ $labels.instance }} does not answer"
          description: "Run `systemctl status weftd` and `weftctl status` on that host."

      - alert: WeftSubnetDown
        expr: >-
          count by (job) (up{job=~"weft.*"}) unless count by (job) (weft_subnet_up == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No manager of {{ $labels.job }} reports that the subnet is up"
          description: "Run `weftctl status` on a manager's host to see why."

      - alert: WeftSeveralMasters
        expr: sum by (job) (weft_state{state="master"}) > 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} has {{ $value }} masters"
          description: "The fabric is split, or the managers do not have the same sm_key."

      # One alert for each problem that `weftctl status` lists. It has the problem's labels: kind,
      # severity, and the place. The ID is left out, since it changes when weftd restarts. A problem
      # that has a place is not tied to a manager either, and is remembered for a minute, so that
      # its alert goes on through a takeover.
      - alert: WeftProblem
        expr: >-
          min without (id, instance)
          (min_over_time(weft_problem_start_time_seconds{severity!="notice",node!=""}[1m]))
          or min without (id) (weft_problem_start_time_seconds{severity!="notice",node=""})
        for: 3m
        annotations:
          summary: >-
            {{ $labels.kind }} on {{ $labels.job }}
            {{- if $labels.node }} at {{ $labels.node }}{{ end }}
            {{- if and $labels.port (ne $labels.port "0") }}:{{ $labels.port }}{{ end }}
            {{- if $labels.peer_node }}, cabled to {{ $labels.peer_node }}:{{ $labels.peer_port }}{{ end }}
          description: >-
            It began at {{ $value | humanizeTimestamp }}. `weftctl status` on
            {{ or $labels.instance "the master" }} says what to do.

      - alert: WeftSmpLoss
        expr: >-
          rate(weft_smp_timeouts_total[10m])
          > 0.05 * (rate(weft_smp_gets_total[10m]) + rate(weft_smp_sets_total[10m]))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Over 5% of the SMPs of {{ $labels.instance }} get no answer"

      - alert: WeftSaOverloaded
        expr: rate(weft_sa_dropped_requests_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The SA on {{ $labels.instance }} keeps dropping requests"
