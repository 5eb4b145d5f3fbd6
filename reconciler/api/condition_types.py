"""The types of KubeFleet's conditions."""

# Runs, their stages and their clusters
INITIALIZED = "Initialized"
PROGRESSING = "Progressing"
STARTED = "Started"
SUCCEEDED = "Succeeded"

# A stage's tasks
APPROVAL_REQUEST_CREATED = "ApprovalRequestCreated"
APPROVAL_REQUEST_APPROVED = "ApprovalRequestApproved"
WAIT_TIME_ELAPSED = "WaitTimeElapsed"

# Approval requests
APPROVED = "Approved"
APPROVAL_ACCEPTED = "ApprovalAccepted"

# Bindings and, behind the name of their kind, placements
# Policy snapshots have this one too. `snapshots.SCHEDULED` is a binding's state.
SCHEDULED_CONDITION = "Scheduled"
ROLLOUT_STARTED = "RolloutStarted"
OVERRIDDEN = "Overridden"
WORK_SYNCHRONIZED = "WorkSynchronized"
APPLIED = "Applied"
AVAILABLE = "Available"
DIFF_REPORTED = "DiffReported"
STATUS_SYNCED = "StatusSynced"

# Member agents
JOINED = "Joined"
HEALTHY = "Healthy"

# Evictions
VALID = "Valid"
EXECUTED = "Executed"
