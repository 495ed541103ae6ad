package api

// Problem is the body of every refusal, as RFC 9457 defines it.
type Problem struct {
	Type   string `json:"type"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
	// Reason tells apart some refusals that share a status.
	Reason Reason `json:"reason,omitempty"`
	// SignIn is where a browser signs in. A 401 or a 403 has it if the service has sign-on.
	SignIn string `json:"sign_in,omitempty"`
	// SignedIn names the person whose session was refused.
	SignedIn string `json:"signed_in,omitempty"`
}

// Reason is why a read was refused.
type Reason string

// A 403 without a reason turns the caller away, and a 404 without one is about a part of a conversation.
const (
	// NoConversation is for one that is absent, removed or outside the caller's scope, alike.
	NoConversation Reason = "no_conversation"
	// Withheld is for what hide keeps from everyone.
	Withheld Reason = "withheld"
	// Masked is for reveal=true without the right to it.
	Masked Reason = "masked"
)

// Me is the caller, as the service sees it.
type Me struct {
	// Name is the token's or the person's, or "anonymous" if the service admits anyone.
	Name string `json:"name"`
	// SignedIn is true if a session's cookie gave the name.
	SignedIn bool `json:"signed_in"`
	// SignIn is where a browser signs in, if the service has sign-on.
	SignIn string `json:"sign_in,omitempty"`
	// CanRead is false for a caller who may see only usage.
	CanRead bool `json:"can_read"`
	// Scope says in words what the caller is limited to, if anything.
	Scope string `json:"scope,omitempty"`
	// HasPeople is true if the people file names anyone, so that a PeopleFilter is of use.
	HasPeople bool `json:"has_people"`
	// Masking is false if secrets is off.
	Masking bool `json:"masking"`
	// CanReveal is true if the caller may ask with reveal=true.
	CanReveal bool `json:"can_reveal"`
	// PushURL and PushGRPCAddr are where senders reach the ingest service, if this one was told.
	PushURL      string `json:"push_url,omitempty"`
	PushGRPCAddr string `json:"push_grpc_addr,omitempty"`
}

// ServiceList is sorted by name.
type ServiceList struct {
	Services []Service `json:"services"`
	// People holds those of the people file who have one of these senders.
	People []Person `json:"people"`
	// Projects holds those of these senders.
	Projects []string `json:"projects"`
}

// Person is an entry of the people file.
type Person struct {
	Name string `json:"name"`
	Team string `json:"team,omitempty"`
}

// Whose says whom a sender belongs to.
type Whose struct {
	// Person is the name in the people file, or else the instance.
	Person string `json:"person"`
	Team   string `json:"team,omitempty"`
}

// Service has its instances sorted.
type Service struct {
	Name      string   `json:"name"`
	Instances []string `json:"instances"`
}

// NamesAPerson reports whether the people file names the sender of this instance.
func (w Whose) NamesAPerson(instance string) bool { return w.Person != "" && w.Person != instance }

// ConversationPage is one page of the list, newest first.
type ConversationPage struct {
	Conversations []Conversation `json:"conversations"`
	// NextCursor is nil on the last page.
	NextCursor *string `json:"next_cursor"`
	// Behind is true if a project was asked for, and selected files are stored but not yet indexed.
	Behind bool `json:"behind,omitempty"`
	// Hint says which name of an empty answer matches nothing, and which is near.
	Hint string `json:"hint,omitempty"`
}

// Conversation is one sender's part of a conversation, as of its highest round.
type Conversation struct {
	Service  string `json:"service"`
	Instance string `json:"instance"`
	Whose
	Project      string `json:"project,omitempty"`
	Conversation string `json:"conversation"`
	Title        string `json:"title"`
	Round        int64  `json:"round"`
	Talks        int64  `json:"talks"`
	Steps        int64  `json:"steps"`
	Streams      int64  `json:"streams"`
	Segments     int64  `json:"segments"`
	Unresolved   int64  `json:"unresolved"`
	// MissingRounds counts those below Round that the sender has not delivered.
	MissingRounds int64 `json:"missing_rounds,omitempty"`

	// These are nil when the sender did not count them.
	Changes      *int64 `json:"changes"`
	LinesAdded   *int64 `json:"lines_added"`
	LinesRemoved *int64 `json:"lines_removed"`
	LLMCalls     *int64 `json:"llm_calls"`
	Subagents    *int64 `json:"subagents"`
	BashRuns     *int64 `json:"bash_runs"`

	From        int64  `json:"from"`
	To          int64  `json:"to"`
	LastArrival int64  `json:"last_arrival"`
	Stage       string `json:"stage"`
}

// MaxProblems bounds the list in a Verification or a HitPage. One lost file can break thousands of bodies.
const MaxProblems = 1000

// Verification is what was checked of a conversation, and what is wrong with it.
type Verification struct {
	Rounds         int `json:"rounds"`
	DataFiles      int `json:"data_files"`
	ProviderBodies int `json:"provider_bodies"`
	// Problems holds the first MaxProblems of ProblemCount.
	Problems     []string `json:"problems"`
	ProblemCount int      `json:"problem_count"`
	Expired      *Expired `json:"expired,omitempty"`
}

// SenderList is sorted by service and instance.
type SenderList struct {
	Senders []Sender `json:"senders"`
	// Unlisted counts the names left out, under which only callers without a valid token came.
	Unlisted int `json:"unlisted,omitempty"`
	// Hint says which name of an empty answer matches nothing, and which is near.
	Hint string `json:"hint,omitempty"`
}

// Sender says what became of all that one sender has pushed.
type Sender struct {
	Service  string `json:"service"`
	Instance string `json:"instance"`
	Whose
	LastArrival int64 `json:"last_arrival"`
	// QuietHours is the whole hours since LastArrival.
	QuietHours int64 `json:"quiet_hours,omitempty"`
	// Version is the Sessionizer's at the last arrival.
	Version       string `json:"version"`
	Conversations int64  `json:"conversations"`
	Sessions      int64  `json:"sessions"`
	DataFiles     int64  `json:"data_files"`
	Rounds        int64  `json:"rounds"`
	Bytes         int64  `json:"bytes"`

	// Each list holds only the latest of those counted.
	RoundlessCount int                `json:"sessions_without_round_count"`
	Roundless      []RoundlessSession `json:"sessions_without_round"`
	RejectionCount int                `json:"rejection_count"`
	Rejections     []Rejection        `json:"rejections"`
	// Refusals has the latest of each reason in the last 7 days, newest first.
	Refusals []Refusal `json:"refusals,omitempty"`
}

// RoundlessSession has data files, but no round of its sender names it, so no list shows it.
type RoundlessSession struct {
	Session     string `json:"session"`
	DataFiles   int64  `json:"data_files"`
	LastArrival int64  `json:"last_arrival"`
}

// Rejection is a file that ingest refused for good.
type Rejection struct {
	File    string `json:"file"`
	Reason  string `json:"reason"`
	Detail  string `json:"detail"`
	Arrived int64  `json:"arrived"`
}

// Refusal is a whole push that ingest refused, and will refuse again until someone acts.
type Refusal struct {
	Reason string `json:"reason"`
	Detail string `json:"detail"`
	// Verified is false if no token vouched for the sender's name, so that anyone may have given it.
	Verified bool  `json:"verified"`
	Arrived  int64 `json:"arrived"`
}

// ExportHeader is the line that comes before each file of an export.
type ExportHeader struct {
	Instance string `json:"instance"`
	// File is the served name. It comes from the sender, and is not safe as a path.
	File   string `json:"file"`
	Format string `json:"format"`
	Owner  string `json:"owner"`
	Number int64  `json:"number"`
	Bytes  int64  `json:"bytes"`
	Digest string `json:"digest"`
	// FormatVersion and Kind are set for a format that Parley does not read. Its Number is 0.
	FormatVersion string `json:"format_version,omitempty"`
	Kind          string `json:"kind,omitempty"`
	// OtherCopies holds the digests of later files with the same number.
	OtherCopies []string `json:"other_copies,omitempty"`
	// Error says why no bytes follow.
	Error string `json:"error,omitempty"`
}

// ExportTrailer is the last line of an export that is whole.
type ExportTrailer struct {
	End   bool `json:"end"`
	Files int  `json:"files"`
	// Hint says which name of an empty answer matches nothing, and which is near.
	Hint string `json:"hint,omitempty"`
}
