package elastic

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/elastic/go-elasticsearch/v8/esapi"
)

// Without Config.Replicas an index keeps the number that its cluster, a template or
// an operator gives it. But on a single node it starts with none, so that the cluster
// is green, and is marked provisional, to get one when a second node joins. The number
// never falls by itself: a cluster that has lost a node must show it.

const (
	shardsKey     = "index.number_of_shards"
	replicasKey   = "index.number_of_replicas"
	autoExpandKey = "index.auto_expand_replicas"
	provisionalAt = "replicas_provisional"
)

func replicas(n int) object {
	return object{replicasKey: n, autoExpandKey: "false"}
}

func provisional(is bool) object {
	return object{provisionalAt: is}
}

// dataNodes is 0 if the cluster does not say.
func (s *Store) dataNodes(ctx context.Context) int {
	h, _ := s.health(ctx)
	return h.DataNodes
}

// setReplicas leaves its failures for Inspect to find, since pushes can go on.
func (s *Store) setReplicas(ctx context.Context, all []*described, created []index) {
	if s.cfg.Replicas != nil {
		s.applyReplicas(ctx, all)
		return
	}
	// Each request waits for the whole cluster, so the indices share one.
	var lowered, raised, settled []string
	nodes := sync.OnceValue(func() int { return s.dataNodes(ctx) })
	for _, x := range all {
		count, marked := x.number(replicasKey), x.Mappings.Meta[provisionalAt] == true
		// Storage format 1 began with this setting, which drops the replica along with its node.
		expanding := x.setting(autoExpandKey) == "0-1"
		switch {
		case !marked && !expanding, nodes() == 0:
		case nodes() > 1:
			if settled = append(settled, x.name); count <= 1 {
				raised = append(raised, x.name)
			}
		case expanding:
			if s.markProvisional(ctx, true, x.name) == nil {
				_ = s.putSettings(ctx, replicas(0), x.name)
			}
		case count == 1 && slices.Contains(created, x.index):
			lowered = append(lowered, x.name)
		}
	}
	_ = s.putSettings(ctx, replicas(0), lowered...)
	if len(settled) > 0 && s.putSettings(ctx, replicas(1), raised...) == nil {
		_ = s.markProvisional(ctx, false, settled...)
	}
}

// applyReplicas succeeds once in a process, so that pods with two values do not take turns.
func (s *Store) applyReplicas(ctx context.Context, all []*described) {
	if s.replicasApplied {
		return
	}
	s.replicasApplied = true
	for _, x := range all {
		var err error
		if x.number(replicasKey) != *s.cfg.Replicas || cmp.Or(x.setting(autoExpandKey), "false") != "false" {
			err = s.putSettings(ctx, replicas(*s.cfg.Replicas), x.name)
		}
		if err == nil && x.Mappings.Meta[provisionalAt] == true {
			err = s.markProvisional(ctx, false, x.name)
		}
		s.replicasApplied = s.replicasApplied && err == nil
	}
}

func (s *Store) markProvisional(ctx context.Context, is bool, names ...string) error {
	return s.exchange(ctx, esapi.IndicesPutMappingRequest{Index: names, Body: jsonBody(object{"_meta": provisional(is)})})
}
