// Package wire turns a file into an OTLP log record, as the Sessionizer sends it,
// and a received record back into a verified file. One record carries one file.
package wire

// Layer is the value of service.layer that marks conversation files.
const Layer = "AI_AGENT"

// TooLarge is the reason in the google.rpc.ErrorInfo with which ingest refuses a request
// for its size. The gRPC code alone is that of a malformed request.
const TooLarge = "REQUEST_TOO_LARGE"

// Repaired is the first line of the message with which ingest says that a push replaced corrupt
// bodies, as a format for their number.
const Repaired = "repaired %d of the request's files, whose stored copies were corrupt"

// Attributes of a resource.
const (
	attrService        = "service.name"
	attrInstance       = "service.instance.id"
	attrLegacyInstance = "service.instance"
	attrLayer          = "service.layer"
	attrSDKName        = "telemetry.sdk.name"
	attrSDKVersion     = "telemetry.sdk.version"
	attrSDKLanguage    = "telemetry.sdk.language"
)

// Attributes of a record.
const (
	attrFormat        = "asz.format"
	attrFormatVersion = "asz.format.version"
	attrFile          = "asz.file"
	attrKind          = "asz.file.kind"
	attrDigest        = "asz.file.digest"
	attrLines         = "asz.lines"
	attrSession       = "asz.session"
	attrSeq           = "asz.seq"
	attrStream        = "asz.stream"
	attrRun           = "asz.run"
	attrFromTime      = "asz.from_time"
	attrThroughTime   = "asz.through_time"

	attrConversation       = "asz.conversation"
	attrRound              = "asz.round"
	attrSessionFromTime    = "asz.session.from_time"
	attrSessionThroughTime = "asz.session.through_time"
	attrTitle              = "asz.conversation.title"
	attrTalks              = "asz.conversation.talks"
	attrSteps              = "asz.conversation.steps"
	attrStreams            = "asz.conversation.streams"
	attrSegments           = "asz.conversation.segments"
	attrUnresolved         = "asz.conversation.unresolved"
	attrChanges            = "asz.conversation.changes"
	attrLinesAdded         = "asz.conversation.lines_added"
	attrLinesRemoved       = "asz.conversation.lines_removed"
	attrLLMCalls           = "asz.conversation.llm_calls"
	attrSubagents          = "asz.conversation.subagents"
	attrBashRuns           = "asz.conversation.bash_runs"
)

// kindRound is the asz.file.kind of every round.
const kindRound = "round"
