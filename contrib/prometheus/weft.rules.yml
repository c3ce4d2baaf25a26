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

      - alert: WeftStandbyLost
        expr: >-
          weft_standbys == 0 and max_over_time(weft_standbys[1d]) > 0
          and on (job, instance) weft_state{state="master"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The master on {{ $labels.instance }} has no standby any more"

      - alert: WeftProblem
        expr: weft_problems > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has {{ $value }} problem(s) of the kind {{ $labels.kind }}"
          description: "Run `weftctl status` on that host to see the nodes and ports, and what to do."

      - alert: WeftSwitchLost
        expr: weft_switches < max_over_time(weft_switches[1h]) and weft_subnet_up == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} has lost a switch within the last hour"
          description: "Run `weftctl diff` on a saved ibnetdiscover file to list the missing cables."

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

      - alert: WeftLinkErrors
        expr: >-
          increase(weft_port_symbol_errors_total[1h]) > 120
          or increase(weft_port_receive_errors_total[1h]) > 10
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }}:{{ $labels.port }} ({{ $labels.guid }}) receives errors"
          description: "Reseat or replace that port's cable."

      - alert: WeftLinkFlapping
        expr: increase(weft_port_link_downs_total[1h]) > 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }}:{{ $labels.port }} ({{ $labels.guid }}) keeps losing its link"
