package store

import (
	"context"
	"iter"
)

// ProjectReader reads the table of ProjectRows. It knows nothing of removal marks or of conversations.
type ProjectReader interface {
	// GetProjects is GetHeads for projects. A store without the table has none.
	GetProjects(ctx context.Context, keys []SessionKey) ([]Project, error)
	// ProjectNames yields each sender's distinct names, as projects with only a Sender and a Name.
	ProjectNames(ctx context.Context, in Scope) iter.Seq2[Project, error]
	// ProjectSessions yields the sessions in scope whose project has one of the names,
	// of which there are 1 to MaxTerms.
	ProjectSessions(ctx context.Context, in Scope, names []string) iter.Seq2[SessionKey, error]
}

// ProjectWriter writes the table of ProjectRows.
type ProjectWriter interface {
	GetProjects(ctx context.Context, keys []SessionKey) ([]Project, error)
	// PutProjects is PutHeads for projects.
	PutProjects(ctx context.Context, projects []Project) ([]Version, error)
}

// Project is where one sender's session worked.
type Project struct {
	SessionKey
	// Name is what the clues give, before any rule of the people file. It may be empty.
	Name    string
	Clues   []Clue
	Version Version
}

// Clue is a directory or a slug that a record gave. Adapters store its JSON.
type Clue struct {
	// Rank is the kind of record, with the most trusted lowest.
	Rank int   `json:"rank"`
	Seq  int64 `json:"seq"`
	Row  int64 `json:"row"`
	// Digest is that of the file's copy.
	Digest string `json:"digest"`
	Text   string `json:"text"`
}

// UpdateProjects is UpdateHeads for projects.
func UpdateProjects(ctx context.Context, s ProjectWriter, keys []SessionKey, change func(*Project) bool) ([]Project, error) {
	return update(ctx, keys, s.GetProjects, s.PutProjects, change, func(p *Project, v Version) { p.Version = v })
}
