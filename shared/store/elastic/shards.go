package elastic

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/elastic/go-elasticsearch/v8/esapi"
)

// copyID names the primary or a replica of one of an index's shards.
type copyID struct{ shard, node string }

type shardRouting struct {
	State string `json:"state"`
	Node  string `json:"node"`
}

// shardCopy is a copy's statistics.
type shardCopy struct {
	id      copyID
	Routing shardRouting `json:"routing"`
	SeqNo   struct {
		Max int64 `json:"max_seq_no"`
	} `json:"seq_no"`
	RetentionLeases struct {
		Leases []struct {
			ID   string `json:"id"`
			From int64  `json:"retaining_seq_no"`
		} `json:"leases"`
	} `json:"retention_leases"`
	Translog struct {
		Operations int64 `json:"operations"`
	} `json:"translog"`
	Merges struct {
		Current int `json:"current"`
	} `json:"merges"`
	Search struct {
		OpenContexts int `json:"open_contexts"`
	} `json:"search"`
}

// retainedKey is how many of its last operations a shard keeps, whatever its leases.
const retainedKey = "index.soft_deletes.retention.operations"

// keepsHistory says why a merge of the copy would keep what was deleted up to an operation, or is empty.
func (c *shardCopy) keepsHistory(through int64, all []*shardCopy, x *described) (why string) {
	switch {
	case c.Routing.State != "STARTED":
		return "a shard of " + x.name + " is moving"
	case c.SeqNo.Max-int64(x.number(retainedKey)) < through && x.number(retainedKey) > 0:
		return x.name + " keeps them because of its setting " + retainedKey
	}
	for _, lease := range c.RetentionLeases.Leases {
		node, ofCopy := strings.CutPrefix(lease.ID, "peer_recovery/")
		switch present := slices.ContainsFunc(all, func(o *shardCopy) bool { return o.id == copyID{c.id.shard, node} }); {
		case lease.From > through:
		case !ofCopy:
			return fmt.Sprintf("%s keeps them for the retention lease %q", x.name, lease.ID)
		case !present:
			return fmt.Sprintf("%s keeps them for a replica on the node %s, which is away", x.name, node)
		default:
			why = x.name + " keeps its recent history, usually for 30 seconds"
		}
	}
	return why
}

// perShard is an answer with a part for each copy of each shard.
type perShard[C any] struct {
	Shards  shards `json:"_shards"`
	Indices map[string]struct {
		Shards map[string][]*C `json:"shards"`
	} `json:"indices"`
}

// complete overlooks replicas that have no node, which the total counts.
func (s *shards) complete() error {
	if s.Failed > 0 || s.Successful == 0 {
		return s.partial()
	}
	return nil
}

func askShards[C any](ctx context.Context, s *Store, name string, req esapi.Request) (map[string][]*C, error) {
	var answer perShard[C]
	if err := s.do(ctx, req, &answer); err != nil {
		return nil, err
	}
	return answer.Indices[name].Shards, answer.Shards.complete()
}

// shardCopies returns every copy that is on a node, and fails if a shard has none.
func (s *Store) shardCopies(ctx context.Context, x *described) (all []*shardCopy, err error) {
	req := esapi.IndicesStatsRequest{Index: []string{x.name}, Metric: []string{"translog", "merge", "search"}, Level: "shards"}
	byShard, err := askShards[shardCopy](ctx, s, x.name, req)
	if err == nil && len(byShard) < x.number(shardsKey) {
		err = fmt.Errorf("%w: a shard of %s has no copy on any node", errPartial, x.name)
	}
	for shard, copies := range byShard {
		for _, c := range copies {
			c.id = copyID{shard, c.Routing.Node}
			all = append(all, c)
		}
	}
	return all, err
}

type segment struct {
	Deleted int64 `json:"deleted_docs"`
}

// segments returns, by name, those that each copy searches or has in its last commit.
func (s *Store) segments(ctx context.Context, name string) (map[copyID]map[string]segment, error) {
	type listed struct {
		Routing  shardRouting       `json:"routing"`
		Segments map[string]segment `json:"segments"`
	}
	byShard, err := askShards[listed](ctx, s, name, esapi.IndicesSegmentsRequest{Index: []string{name}})
	all := map[copyID]map[string]segment{}
	for shard, copies := range byShard {
		for _, c := range copies {
			all[copyID{shard, c.Routing.Node}] = c.Segments
		}
	}
	return all, err
}

// commit makes the index's last commit and its searches use the same, current segments, and starts a new translog file.
func (s *Store) commit(ctx context.Context, name string) error {
	if err := s.onEveryCopy(ctx, esapi.IndicesFlushRequest{Index: []string{name}, Force: new(true), WaitIfOngoing: new(true)}); err != nil {
		return err
	}
	return s.refresh(ctx, name)
}

func (s *Store) onEveryCopy(ctx context.Context, req esapi.Request) error {
	_, err := askShards[struct{}](ctx, s, "", req)
	return err
}
