package elastic

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"parley/shared/store"
)

type findings []store.Problem

// add reports one problem for all the indices that share it.
func (f *findings) add(kind store.ProblemKind, names []string, format string, args ...any) {
	if len(names) > 0 {
		*f = append(*f, store.Problem{Kind: kind, Detail: fmt.Sprintf(format, args...) + ": " + strings.Join(names, ", ")})
	}
}

// Inspect implements [store.Checker]. A reader's role cannot see the indices' settings,
// so those are left to the writers.
func (s *Store) Inspect(ctx context.Context) ([]store.Problem, error) {
	v, err := s.survey(ctx)
	if err != nil {
		return nil, err
	}
	var f findings
	for _, d := range s.schema {
		err := v.failing[d.index]
		if slices.Contains(v.missing, d.index) && !s.isNew(v, d.index) {
			err = s.absence(ctx, v, d.index)
		}
		switch {
		case err == nil, slices.Contains(viewsNeed, d.index): // Check reports those.
		case errors.Is(err, store.ErrLost):
			f = append(f, store.Problem{Kind: store.ProblemLost, Detail: err.Error()})
		default:
			f = append(f, store.Problem{Kind: store.ProblemUnavailable, Detail: err.Error()})
		}
	}
	f = append(f, v.Problems()...)
	if err = s.inspectCluster(ctx, &f); err == nil && !s.cfg.ReadOnly {
		err = s.inspectIndices(ctx, &f)
	}
	return f, err
}

// inspectCluster only reports: the cluster's settings belong to all its users.
func (s *Store) inspectCluster(ctx context.Context, f *findings) error {
	var layers map[string]struct{ Cluster map[string]string }
	_, err := s.health(ctx)
	if err == nil {
		err = s.do(ctx, esapi.ClusterGetSettingsRequest{IncludeDefaults: new(true), FilterPath: []string{"*.cluster.no_*_block"}}, &layers)
	}
	if mayNotAsk(err) {
		*f = append(*f, store.Problem{Kind: store.ProblemSetup, Detail: "without the cluster privilege monitor, Parley " +
			"cannot tell a node that has left its cluster and gives stale answers, nor a missing replica: " + err.Error()})
		return nil
	} else if err != nil {
		return err
	}
	for _, layer := range []string{"transient", "persistent", "defaults"} {
		// OpenSearch has a second name for it.
		if values := slices.Collect(maps.Values(layers[layer].Cluster)); slices.Contains(values, "all") {
			return nil
		} else if len(values) > 0 {
			break
		}
	}
	*f = append(*f, store.Problem{Kind: store.ProblemSetup, Detail: "cluster.no_master_block is not set to all (in OpenSearch, " +
		"cluster.no_cluster_manager_block), so behind a load balancer a node that has left its cluster can give stale answers"})
	return nil
}

func (s *Store) inspectIndices(ctx context.Context, f *findings) error {
	all, err := s.describe(ctx, s.aliases()...)
	if mayNotAsk(err) {
		*f = append(*f, store.Problem{Kind: store.ProblemSetup, Detail: "nothing shows that the indices keep what they are given: " + err.Error()})
		return nil
	} else if err != nil {
		return err
	}
	those := func(are func(*described) bool) (names []string) {
		for _, x := range all {
			if are(x) {
				names = append(names, x.name)
			}
		}
		return names
	}
	h, err := s.health(ctx, those(func(*described) bool { return true })...)
	if err != nil && !mayNotAsk(err) {
		return err
	}
	want := s.cfg.Replicas
	f.add(store.ProblemFull, those(func(x *described) bool { return x.setting("index.blocks.read_only_allow_delete") == "true" }),
		"a node's disk is at its flood stage, which blocks writes to")
	f.add(store.ProblemUnavailable, those(func(x *described) bool { return h.Indices[x.name].Status == "red" }), "a shard has no copy on any node")
	f.add(store.ProblemCopies, those(func(x *described) bool { return h.Indices[x.name].Status == "yellow" }), "a replica is missing")
	f.add(store.ProblemCopies, those(func(x *described) bool { return want == nil && h.DataNodes > 1 && x.number(replicasKey) == 0 }),
		"there is no replica, though there are nodes for one; say so with --index-replicas=0 if that is meant")
	f.add(store.ProblemSetup, those(func(x *described) bool { return !x.outdated() && x.number(shardsKey) != x.shards(s.cfg.Shards) }),
		"--index-shards is %d, but an index keeps the shards that it was created with", s.cfg.Shards)
	if want != nil {
		f.add(store.ProblemSetup, those(func(x *described) bool { return x.number(replicasKey) != *want }),
			"--index-replicas is %d, but these indices have been given another number, or refuse that one", *want)
	}
	return nil
}
