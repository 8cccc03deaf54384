# A plain Prometheus rule file. The chart narrows the matcher on `job` to its own release.
# Every rule aggregates the pod away, so that a restart neither doubles nor resets an alert.
# A suite alerts if any of its datasets would. The chart points each runbook_url at your copy.
# A reason that can change is looked up for the summary: as a label, it would restart the alert.
groups:
  - name: reelcheck-runs
    rules:
      - alert: ReelcheckRunStalled
        expr: |
          time() - max by (namespace, evaluation) (reelcheck_evaluation_last_progress_timestamp_seconds) > 30 * 60
          and max by (namespace, evaluation) (reelcheck_evaluation_phase{phase="Running"}) == 1
        labels: {severity: warning}
        annotations:
          summary: |-
            {{ $labels.namespace }}/{{ $labels.evaluation }} has finished no call for 30 minutes
            {{- with printf "reelcheck_evaluation_reason{namespace=%q, evaluation=%q, phase='Running', reason!='JobRunning'}" $labels.namespace $labels.evaluation | query }}: {{ first . | label "reason" }}{{ end }}.
          description: >-
            `kubectl -n {{ $labels.namespace }} describe evaluation {{ $labels.evaluation }}` shows what it is
            doing. A large download or a slow vendor may need only time. The operator retries the job once
            progressDeadlineSeconds have passed.
          runbook_url: docs/reference/alerts.md#reelcheckrunstalled

      - alert: ReelcheckRunCannotStart
        expr: |
          max by (namespace, evaluation) (reelcheck_evaluation_phase{phase="Pending"}) == 1
          unless max by (namespace, evaluation) (reelcheck_evaluation_queued) == 1
          unless max by (namespace, evaluation) (reelcheck_evaluation_reason{reason="WaitingForBatch"})
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: |-
            {{ $labels.namespace }}/{{ $labels.evaluation }} has been pending for 30 minutes
            {{- with printf "reelcheck_evaluation_reason{namespace=%q, evaluation=%q, phase='Pending'}" $labels.namespace $labels.evaluation | query }}: {{ first . | label "reason" }}{{ end }}.
          description: >-
            `kubectl -n {{ $labels.namespace }} describe evaluation {{ $labels.evaluation }}` says what it
            waits for. Correct that before startDeadlineSeconds have passed, or the run fails.
          runbook_url: docs/reference/alerts.md#reelcheckruncannotstart

      - alert: ReelcheckRunQueueBlocked
        expr: |
          max by (namespace, evaluation) (reelcheck_evaluation_reason{phase="Pending", reason!="Queued"})
          and max by (namespace, evaluation) (reelcheck_evaluation_queued) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: |-
            {{ $labels.namespace }}/{{ $labels.evaluation }} is in a queue that will not admit it
            {{- with printf "reelcheck_evaluation_reason{namespace=%q, evaluation=%q, phase='Pending'}" $labels.namespace $labels.evaluation | query }}: {{ first . | label "reason" }}{{ end }}.
          description: >-
            No deadline ends this wait. `kubectl -n {{ $labels.namespace }} describe workloads` says what is
            stopped. Start the queue or activate the Workload again, or delete the Evaluation.
          runbook_url: docs/reference/alerts.md#reelcheckrunqueueblocked

      - alert: ReelcheckRunQueuedTooLong
        expr: |
          time() - max by (namespace, evaluation) (reelcheck_evaluation_queued_timestamp_seconds) > 6 * 3600
          and max by (namespace, evaluation) (reelcheck_evaluation_reason{phase="Pending", reason="Queued"})
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.evaluation }} has waited in its queue for more than 6 hours."
          description: >-
            No deadline ends this wait. `kubectl -n {{ $labels.namespace }} describe workloads` says which
            quota it lacks. Free or raise that quota, or ask for fewer workers.
          runbook_url: docs/reference/alerts.md#reelcheckrunqueuedtoolong

      # A batch ends within a day, and the operator looks at least every 3 hours.
      - alert: ReelcheckBatchOverdue
        expr: |
          time() - max by (namespace, evaluation) (reelcheck_evaluation_batch_wait_timestamp_seconds) > 28 * 3600
          and max by (namespace, evaluation) (reelcheck_evaluation_phase{phase="Pending"}) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.evaluation }} has waited for a vendor's batch for more than 28 hours."
          description: >-
            No deadline ends this wait. `kubectl -n {{ $labels.namespace }} describe evaluation
            {{ $labels.evaluation }}` gives the vendor's last answer. Cancel the batch in the vendor's console,
            and the run goes on at its next look.
          runbook_url: docs/reference/alerts.md#reelcheckbatchoverdue

      - alert: ReelcheckRunRegressed
        expr: |
          time() - max by (namespace, evaluation) (reelcheck_evaluation_finished_timestamp_seconds) < 6 * 3600
          and max by (namespace, evaluation) (reelcheck_evaluation_regressed) == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.evaluation }} is worse than its baseline."
          description: >-
            Hold back these weights. `kubectl -n {{ $labels.namespace }} describe evaluation
            {{ $labels.evaluation }}` gives the change, and the report with the questions that changed.
          runbook_url: docs/reference/alerts.md#reelcheckrunregressed

      - alert: ReelcheckRunMaybeWorse
        expr: |
          time() - max by (namespace, evaluation) (reelcheck_evaluation_finished_timestamp_seconds) < 6 * 3600
          and min by (namespace, evaluation) (reelcheck_evaluation_not_worse) == 0
          unless max by (namespace, evaluation) (reelcheck_evaluation_regressed) == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.evaluation }} was not shown to be as good as its baseline."
          description: >-
            The gate notWorseThan did not pass, though no drop was found. Hold back these weights, or evaluate
            more questions. `kubectl -n {{ $labels.namespace }} describe evaluation {{ $labels.evaluation }}`
            gives the bound.
          runbook_url: docs/reference/alerts.md#reelcheckrunmaybeworse

      # A failed Evaluation may be kept for good, and its alert should not be.
      - alert: ReelcheckRunFailed
        expr: |
          max by (namespace, evaluation, reason) (reelcheck_evaluation_reason{phase="Failed"})
          and on (namespace, evaluation)
          time() - max by (namespace, evaluation) (reelcheck_evaluation_finished_timestamp_seconds) < 6 * 3600
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.evaluation }} has failed: {{ $labels.reason }}."
          description: >-
            `kubectl -n {{ $labels.namespace }} describe evaluation {{ $labels.evaluation }}` gives the
            message, and `reelcheck logs {{ $labels.evaluation }} -n {{ $labels.namespace }}` the log. Correct the
            cause, then edit the Evaluation or create it again. It resumes from the stored answers.
          runbook_url: docs/reference/alerts.md#reelcheckrunfailed

      - alert: ReelcheckRunPaused
        expr: max by (namespace, evaluation, reason) (reelcheck_evaluation_reason{phase="Paused"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.evaluation }} is paused: {{ $labels.reason }}."
          description: >-
            It holds no pods, and its answers are stored. Raise budgetUSD, or wait for the vendor's quota and
            then set and unset suspend. `kubectl -n {{ $labels.namespace }} describe evaluation
            {{ $labels.evaluation }}` says which.
          runbook_url: docs/reference/alerts.md#reelcheckrunpaused

      - alert: ReelcheckBudgetNearlySpent
        expr: |
          max by (namespace, evaluation) (reelcheck_evaluation_charged_dollars)
          / (max by (namespace, evaluation) (reelcheck_evaluation_budget_dollars) > 0) >= 0.9
          and max by (namespace, evaluation) (reelcheck_evaluation_phase{phase=~"Pending|Running"}) == 1
          unless max by (namespace, evaluation) (reelcheck_evaluation_batch_wait_timestamp_seconds)
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.evaluation }} has spent {{ $value | humanizePercentage }} of its budget."
          description: >-
            It will pause before it exceeds its budget. `kubectl -n {{ $labels.namespace }} describe
            evaluation {{ $labels.evaluation }}` shows how much work is left. Raise budgetUSD if the rest is
            worth it.
          runbook_url: docs/reference/alerts.md#reelcheckbudgetnearlyspent

  - name: reelcheck-schedules
    rules:
      - alert: ReelcheckScheduleMissed
        expr: |
          time() - max by (namespace, schedule) (reelcheck_schedule_next_schedule_timestamp_seconds) > 15 * 60
          and max by (namespace, schedule) (reelcheck_schedule_valid) == 1
          unless max by (namespace, schedule) (reelcheck_schedule_suspended) == 1
        labels: {severity: warning}
        annotations:
          summary: |-
            {{ $labels.namespace }}/{{ $labels.schedule }} is more than 15 minutes late with a run
            {{- with printf "reelcheck_schedule_reason{namespace=%q, schedule=%q, reason!='Scheduled'}" $labels.namespace $labels.schedule | query }}: {{ first . | label "reason" }}{{ end }}.
          description: >-
            `kubectl -n {{ $labels.namespace }} describe scheduledevaluation {{ $labels.schedule }}` says why.
            Usually an earlier run is still active or paused. Let it finish, resume it or delete it.
          runbook_url: docs/reference/alerts.md#reelcheckschedulemissed

      - alert: ReelcheckScheduleInvalid
        expr: |
          max by (namespace, schedule) (reelcheck_schedule_valid) == 0
          unless max by (namespace, schedule) (reelcheck_schedule_suspended) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.schedule }} is invalid, and starts no runs."
          description: >-
            Correct its schedule or timeZone. `kubectl -n {{ $labels.namespace }} describe scheduledevaluation
            {{ $labels.schedule }}` names the fault.
          runbook_url: docs/reference/alerts.md#reelcheckscheduleinvalid

      # A history limit of 0 deletes a failed run before it can be scraped.
      - alert: ReelcheckScheduleFailing
        expr: |
          max by (namespace, schedule, reason) (reelcheck_schedule_last_run_reason)
          unless on (namespace, schedule) max by (namespace, schedule) (reelcheck_schedule_suspended) == 1
        labels: {severity: info}
        annotations:
          summary: "The newest run of {{ $labels.namespace }}/{{ $labels.schedule }} has failed: {{ $labels.reason }}."
          description: >-
            `kubectl -n {{ $labels.namespace }} describe scheduledevaluation {{ $labels.schedule }}` names the
            run, and `reelcheck logs` with that name shows its log. Correct the template, and annotate the
            schedule with reelcheck.dev/run-now to try again.
          runbook_url: docs/reference/alerts.md#reelcheckschedulefailing

      - alert: ReelcheckScheduleRegressed
        expr: |
          max by (namespace, schedule) (reelcheck_schedule_regressed) == 1
          unless max by (namespace, schedule) (reelcheck_schedule_suspended) == 1
        labels: {severity: warning}
        annotations:
          summary: "The newest complete run of {{ $labels.namespace }}/{{ $labels.schedule }} is worse than its baseline."
          description: >-
            Hold back these weights. `kubectl -n {{ $labels.namespace }} describe scheduledevaluation
            {{ $labels.schedule }}` gives the change and names the run, whose report has the questions that
            changed.
          runbook_url: docs/reference/alerts.md#reelcheckscheduleregressed

      - alert: ReelcheckScheduleMaybeWorse
        expr: |
          min by (namespace, schedule) (reelcheck_schedule_not_worse) == 0
          unless max by (namespace, schedule) (reelcheck_schedule_regressed) == 1
          unless max by (namespace, schedule) (reelcheck_schedule_suspended) == 1
        labels: {severity: warning}
        annotations:
          summary: "The newest complete run of {{ $labels.namespace }}/{{ $labels.schedule }} was not shown to be as good as its baseline."
          description: >-
            The gate notWorseThan did not pass, though no drop was found. Hold back these weights, or evaluate
            more questions. `kubectl -n {{ $labels.namespace }} describe scheduledevaluation
            {{ $labels.schedule }}` gives the bound.
          runbook_url: docs/reference/alerts.md#reelcheckschedulemaybeworse

      - alert: ReelcheckCheckpointUnchanged
        expr: |
          max by (namespace, schedule) (reelcheck_schedule_checkpoint_unchanged) == 1
          unless max by (namespace, schedule) (reelcheck_schedule_suspended) == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.schedule }} got the same weights as in the run before. Is training alive?"
          description: >-
            Check that training still writes checkpoints, and updates the pointer file that `kubectl -n
            {{ $labels.namespace }} describe scheduledevaluation {{ $labels.schedule }}` names. If training is
            over, suspend the schedule.
          runbook_url: docs/reference/alerts.md#reelcheckcheckpointunchanged

  - name: reelcheck-operator
    rules:
      - alert: ReelcheckOperatorDown
        expr: max by (job, namespace) (up{job="reelcheck"}) == 0 or absent(up{job="reelcheck"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The operator cannot be scraped, so no other Reelcheck alert can fire.
          description: >-
            Running jobs go on, but none is started or retried. Look at the operator's pod and its log. If the
            pod is ready, check that Prometheus may reach its port `metrics`.
          runbook_url: docs/reference/alerts.md#reelcheckoperatordown

      # The range bridges the gaps while the liveness probe restarts such an operator.
      - alert: ReelcheckOperatorNotSyncing
        expr: |
          time() - max by (job, namespace) (
            max_over_time(reelcheck_operator_last_sync_timestamp_seconds{job="reelcheck"}[10m])
          ) > 5 * 60
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The operator cannot list its objects, so statuses and metrics may be stale.
          description: >-
            The operator's log gives the API server's answer. Check that the CRDs are installed, and that the
            chart's roles exist in every namespace that it serves.
          runbook_url: docs/reference/alerts.md#reelcheckoperatornotsyncing
