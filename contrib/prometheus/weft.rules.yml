# Alerts for Prometheus: name this file under rule_files. They expect one job for each subnet,
# with a name that starts with "weft", and all of the subnet's managers as its targets.
groups:
  - name: weft
    rules:
      - alert: WeftUnreachable
        expr: up{job=~"weft.*"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "weftd on {{ $labels.instance }} does not answer"
          description: "Run `systemctl status weftd` and `weftctl status` there."

      - alert: WeftSubnetDown
        expr: >-
          count by (job) (up{job=~"weft.*"}) unless count by (job) (weft_subnet_up == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No manager of {{ $labels.job }} reports that the subnet is up"
          description: "`weftctl status` on a manager says why."

      - alert: WeftSeveralMasters
        expr: sum by (job) (weft_state{state="master"}) > 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} has {{ $value }} masters"
          description: "The fabric is split, or the managers do not share an sm_key."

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
          summary: "{{ $labels.instance }} has {{ $value }} of the problem {{ $labels.kind }}"
          description: "`weftctl status` names the nodes and ports."

      - alert: WeftSwitchLost
        expr: weft_switches < max_over_time(weft_switches[1h]) and weft_subnet_up == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} has fewer switches than within the last hour"
          description: "`weftctl diff CAPTURE` lists the missing cables."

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
          description: "Reseat or replace its cable."

      - alert: WeftLinkFlapping
        expr: increase(weft_port_link_downs_total[1h]) > 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }}:{{ $labels.port }} ({{ $labels.guid }}) keeps losing its link"
