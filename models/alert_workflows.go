package models

// The types of alert for a workflow that could not do its work.
const (
	WorkflowFailed   AlertType = "workflow.failed"
	SourceUnreadable AlertType = "digest.source_unreadable"
)
