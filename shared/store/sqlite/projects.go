package sqlite

import (
	"context"
	"errors"
	"iter"

	"parley/shared/store"
)

func projectKey(p *store.Project) []any { return []any{p.Service, p.Instance, p.Session} }

func projectColumns() columns[store.Project] {
	return columns[store.Project]{`service, instance, session, project, clues, version`, func(p *store.Project) []any {
		return []any{&p.Service, &p.Instance, &p.Session, &p.Name, jsonList[store.Clue]{&p.Clues}, &p.Version}
	}}
}

// GetProjects implements [store.ProjectReader].
func (s *Store) GetProjects(ctx context.Context, keys []store.SessionKey) ([]store.Project, error) {
	projects := make([]store.Project, len(keys))
	for i, key := range keys {
		projects[i].SessionKey = key
	}
	_, err := projectColumns().fill(ctx, s, store.PartProjects, projects, "projects WHERE "+sessionIs, projectKey)
	if err != nil && !errors.Is(err, store.ErrNoSchema) {
		return nil, err
	}
	return projects, nil
}

// PutProjects implements [store.ProjectWriter].
func (s *Store) PutProjects(ctx context.Context, projects []store.Project) ([]store.Version, error) {
	const clueBytes = 200
	row := projectColumns()
	size := func(p store.Project) int64 { return int64(clueBytes * len(p.Clues)) }
	return putMany(ctx, s, store.PartProjects, projects, size, func(tx *prepared, p store.Project, next store.Version) (bool, error) {
		ok, err := isAt(ctx, tx, p.Version, "projects WHERE "+sessionIs, projectKey(&p)...)
		if p.Version = next; ok {
			_, err = tx.ExecContext(ctx, "REPLACE"+row.into("projects"), row.fields(&p)...)
		}
		return ok, err
	})
}

// ProjectNames implements [store.ProjectReader].
func (s *Store) ProjectNames(ctx context.Context, in store.Scope) iter.Seq2[store.Project, error] {
	row := columns[store.Project]{`DISTINCT project, service, instance`, func(p *store.Project) []any { return []any{&p.Name, &p.Service, &p.Instance} }}
	where := inScope(in)
	return whole(ctx, s, store.PartProjects, row, "projects"+where.String(), where.args...)
}

// ProjectSessions implements [store.ProjectReader].
func (s *Store) ProjectSessions(ctx context.Context, in store.Scope, names []string) iter.Seq2[store.SessionKey, error] {
	return listing[store.SessionKey]{
		columns: columns[store.SessionKey]{`service, instance, session`, func(k *store.SessionKey) []any { return []any{&k.Service, &k.Instance, &k.Session} }},
		part:    store.PartProjects,
		table:   "projects",
		where:   inScope(in).in("project IN (%s)", names),
		order:   "ORDER BY service, instance, session",
		growing: true,
		after: func(where filter, k *store.SessionKey) filter {
			return where.and("(service, instance, session) > (?, ?, ?)", k.Service, k.Instance, k.Session)
		},
	}.rows(ctx, s)
}
