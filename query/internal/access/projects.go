package access

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"parley/query/api"
	"parley/query/internal/near"
	"parley/query/internal/people"
	"parley/shared/store"
)

// IsProject reports whether a filter selects a project, which is empty for none.
func IsProject(filter, project string) bool {
	if project == "" {
		project = api.None
	}
	return filter == "" || people.Key(filter) == people.Key(project)
}

// ProjectName gives a derived name as this reader shows it: renamed by the people file, and masked.
// Names that differ only in case have one spelling throughout a request.
func (r *Reader) ProjectName(derived string) string {
	name := r.people.Project(derived)
	r.maskAll(&name)
	spelled, _ := r.spellings.LoadOrStore(people.Key(name), name)
	return spelled.(string)
}

// projectNames fills in the ProjectName of each key, so that the store's order chooses no spelling.
func (r *Reader) projectNames(names map[string]string) {
	for _, derived := range slices.Backward(slices.Sorted(maps.Keys(names))) {
		names[derived] = r.ProjectName(derived)
	}
}

// Projects returns the ProjectName of each of the sessions that has one and whose sender is in the grant.
func (r *Reader) Projects(ctx context.Context, keys []store.SessionKey) (map[store.SessionKey]string, error) {
	keys = slices.DeleteFunc(slices.Clone(keys), func(key store.SessionKey) bool { return !r.grant.Allows(key.Sender) })
	projects, names := make(map[store.SessionKey]string, len(keys)), map[string]string{}
	for some := range slices.Chunk(keys, store.MaxTerms) {
		rows, err := r.gate.store.GetProjects(ctx, some)
		if err != nil {
			return nil, err
		}
		for _, p := range rows {
			if p.Name != "" {
				projects[p.SessionKey], names[p.Name] = p.Name, ""
			}
		}
	}
	r.projectNames(names)
	for key, derived := range projects {
		projects[key] = names[derived]
	}
	return projects, nil
}

// HeadProjects returns the project of each head, which is that of the first of its sessions that has one.
func (r *Reader) HeadProjects(ctx context.Context, heads []store.Head) ([]string, error) {
	var keys []store.SessionKey
	var of []int
	for i := range heads {
		for _, session := range heads[i].Sessions {
			keys, of = append(keys, store.SessionKey{Sender: heads[i].Sender, Session: session}), append(of, i)
		}
	}
	bySession, err := r.Projects(ctx, keys)
	projects := make([]string, len(heads))
	for n, i := range of {
		if projects[i] == "" {
			projects[i] = bySession[keys[n]]
		}
	}
	return projects, err
}

// projectsIn returns the ProjectName of each derived name in a scope. It is nil if the store has no such table yet.
func (r *Reader) projectsIn(ctx context.Context, scope store.Scope) (map[string]string, error) {
	names := map[string]string{}
	for p, err := range r.gate.store.ProjectNames(ctx, scope) {
		switch {
		case errors.Is(err, store.ErrNoSchema):
			return nil, nil
		case err != nil:
			return nil, fmt.Errorf("list projects: %w", err)
		case p.Name != "" && r.grant.Allows(p.Sender):
			names[p.Name] = ""
		}
	}
	r.projectNames(names)
	return names, nil
}

// AllProjects returns the projects of the senders in the grant, sorted without regard to case.
func (r *Reader) AllProjects(ctx context.Context) ([]string, error) {
	scope, _ := r.namedScope(store.Sender{})
	names, err := r.projectsIn(ctx, scope)
	byKey := map[string]string{}
	for _, name := range names {
		byKey[people.Key(name)] = name
	}
	all := []string{}
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		all = append(all, byKey[key])
	}
	return all, err
}

func (r *Reader) projectHint(ctx context.Context, asked string) (string, error) {
	if IsProject(asked, "") {
		return "", nil
	}
	all, err := r.AllProjects(ctx)
	if err != nil || slices.ContainsFunc(all, func(name string) bool { return IsProject(asked, name) }) {
		return "", err
	}
	if renamed := r.ProjectName(asked); slices.Contains(all, renamed) {
		return fmt.Sprintf("the people file makes %.200q part of the project %.200q", asked, renamed), nil
	}
	return fmt.Sprintf("no conversation is of the project %.200q%s", asked, near.Hint(asked, all)), nil
}

// narrowToProject names the project's sessions in the scope, so that the store skips the rows of
// others. It does not if they are too many, or if those without a project are asked for.
func (x *Index) narrowToProject(ctx context.Context) error {
	names, err := x.reader.projectsIn(ctx, *x.scope)
	x.Behind = x.Behind || names == nil
	maps.DeleteFunc(names, func(_, name string) bool { return !IsProject(x.asked.Project, name) })
	if err != nil || IsProject(x.asked.Project, "") || len(names) > store.MaxTerms {
		return err
	}
	var ids []string
	if len(names) > 0 {
		for key, err := range x.reader.gate.store.ProjectSessions(ctx, *x.scope, slices.Collect(maps.Keys(names))) {
			if err != nil {
				return fmt.Errorf("list the sessions of a project: %w", err)
			}
			if ids = append(ids, key.Session); len(ids) > store.MaxTerms {
				return nil
			}
		}
	}
	x.keepSessions(ids)
	return nil
}

// keepProject takes those of the sessions out of the visible ones that are not of the selected project.
func (x *Index) keepProject(ctx context.Context, keys []store.SessionKey) error {
	if x.asked.Project == "" {
		return nil
	}
	projects, err := x.reader.Projects(ctx, keys)
	for _, key := range keys {
		if !IsProject(x.asked.Project, projects[key]) {
			delete(x.visible, key)
		}
	}
	return err
}

// Heads is [Reader.Heads] for the selected people and project.
func (x *Index) Heads(ctx context.Context, q store.HeadQuery) iter.Seq2[store.Head, error] {
	return x.headsOfProject(ctx, q, x.reader.Heads)
}

type headReader = func(context.Context, store.HeadQuery) iter.Seq2[store.Head, error]

func (x *Index) headsOfProject(ctx context.Context, q store.HeadQuery, read headReader) iter.Seq2[store.Head, error] {
	if x.scope == nil {
		return nothing
	} else if x.asked.Project == "" {
		return read(ctx, q)
	}
	q.Sessions = x.scope.Sessions
	return func(yield func(store.Head, error) bool) {
		const leastBatch, mostBatch = 100, 1000
		var batch []store.Head
		flush := func() bool {
			projects, err := x.reader.HeadProjects(ctx, batch)
			if err != nil {
				yield(store.Head{}, err)
				return false
			}
			for i := range batch {
				if IsProject(x.asked.Project, projects[i]) && !yield(batch[i], nil) {
					return false
				}
			}
			batch = batch[:0]
			return true
		}
		size := max(q.PageSize, leastBatch)
		for h, err := range read(ctx, q) {
			if err != nil {
				yield(h, err)
				return
			}
			if batch = append(batch, h); len(batch) < size {
				continue
			}
			if size = min(2*size, mostBatch); !flush() {
				return
			}
		}
		flush()
	}
}
