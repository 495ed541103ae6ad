package elastic

import (
	"context"
	"errors"
	"iter"

	"parley/shared/store"
)

func projectsIndex() definition {
	return definition{
		small: true, rowOrder: []any{"session", "service", "instance"},
		keywords: "service instance session project",
		others:   map[string]object{"clues": opaque, "write_id": writeIDField},
	}
}

type projectDoc struct {
	sessionFields
	Project string       `json:"project"`
	Clues   []store.Clue `json:"clues,omitempty"`
	signature
}

func (s *Store) projectRef(key store.SessionKey) ref {
	return ref{Index: s.name(store.PartProjects), ID: hashID(key.Service, key.Instance, key.Session)}
}

// GetProjects implements [store.ProjectReader].
func (s *Store) GetProjects(ctx context.Context, keys []store.SessionKey) ([]store.Project, error) {
	docs, err := get[projectDoc](ctx, s, refsOf(keys, s.projectRef))
	if err != nil && !errors.Is(err, store.ErrNoSchema) {
		return nil, wrap("read projects", err)
	}
	projects := make([]store.Project, len(keys))
	for i, key := range keys {
		projects[i].SessionKey = key
		if err == nil && docs[i].found() {
			projects[i] = store.Project{SessionKey: key, Name: docs[i].Source.Project, Clues: docs[i].Source.Clues, Version: docs[i].version()}
		}
	}
	return projects, nil
}

// PutProjects implements [store.ProjectWriter].
func (s *Store) PutProjects(ctx context.Context, projects []store.Project) ([]store.Version, error) {
	versions, err := putVersioned(ctx, s, projects, func(p *store.Project, sig signature) swap {
		return swap{s.projectRef(p.SessionKey), p.Version, &projectDoc{sessionFieldsOf(p.SessionKey), p.Name, p.Clues, sig}}
	})
	return versions, wrap("write projects", err)
}

// projectGroups yields the distinct senders and values of one more field.
func (s *Store) projectGroups(ctx context.Context, where filter, field string) iter.Seq2[store.Project, error] {
	type group struct {
		Key projectDoc `json:"key"`
	}
	by := grouping{indices: []index{store.PartProjects}, where: where, by: []string{"service", "instance", field}, size: largePage}
	return convert(groups[group](ctx, s, by), func(g group) store.Project { return store.Project{SessionKey: g.Key.key(), Name: g.Key.Project} })
}

// ProjectNames implements [store.ProjectReader].
func (s *Store) ProjectNames(ctx context.Context, in store.Scope) iter.Seq2[store.Project, error] {
	return s.projectGroups(ctx, inScope(in), "project")
}

// ProjectSessions implements [store.ProjectReader].
func (s *Store) ProjectSessions(ctx context.Context, in store.Scope, names []string) iter.Seq2[store.SessionKey, error] {
	return convert(s.projectGroups(ctx, inScope(in).in("project", names), "session"), func(p store.Project) store.SessionKey { return p.SessionKey })
}
