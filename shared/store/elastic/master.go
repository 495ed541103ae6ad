package elastic

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"parley/shared/store"
)

// A node that has dropped out of its cluster goes on answering from its stale shards.
// So a read is sent only within masterLease of the node having reached its master.
const (
	masterLease = time.Second
	// masterWait is how long a node without a master waits for one.
	masterWait = 500 * time.Millisecond
	// masterTimeout is for a master that is there, and does not answer.
	masterTimeout = 5 * time.Second
	// unguardedLease is how long reads go on when Parley may not ask.
	unguardedLease = 10 * time.Second
)

// lease is what the last question about the master gave.
type lease struct {
	// turn is held by the one reader that asks for all.
	turn     chan struct{}
	until    time.Time
	failedAt time.Time
	err      error
}

// read is do for a request that a node may answer from its own shards.
func (s *Store) read(ctx context.Context, req esapi.Request, out any) error {
	if s.cfg.ReadOnly && s.lost.Load() {
		// Until they are filled, heads that were made again would give false absences.
		if err := s.Check(ctx); err != nil {
			return err
		}
	}
	if err := s.confirmMaster(ctx); err != nil {
		return err
	}
	return s.orGone(s.do(ctx, req, out))
}

// orGone tells an index that is lost from one that is yet to be made.
func (s *Store) orGone(err error) error {
	if errors.Is(err, store.ErrNoSchema) && s.established.Load() {
		return store.MissingError{What: "an index is gone, or its alias is", Detail: refused(err).Reason}
	}
	return err
}

func (s *Store) confirmMaster(ctx context.Context) error {
	l, wanted := &s.master, time.Now()
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	switch {
	case wanted.Before(l.until):
		return nil
	case wanted.Before(l.failedAt):
		return l.err
	}
	asked := time.Now()
	limited, cancel := context.WithTimeout(ctx, masterTimeout)
	defer cancel()
	switch _, err := s.health(limited); {
	case err == nil:
		l.until = asked.Add(masterLease)
	case mayNotAsk(err):
		l.until = asked.Add(unguardedLease)
	case ctx.Err() != nil:
		return ctx.Err()
	case limited.Err() != nil:
		l.failedAt, l.err = time.Now(), outage{fmt.Errorf("the node at %s did not hear from its master within %s", s.cfg.URL.Host, masterTimeout)}
		return l.err
	default:
		if refused(err).Type == "master_not_discovered_exception" {
			err = fmt.Errorf("the node at %s has lost its master, so its answers may be stale: %w", s.cfg.URL.Host, err)
		}
		l.failedAt, l.err = time.Now(), err
		return err
	}
	return nil
}

// mayNotAsk reports whether a role, or a proxy before the cluster, bars a request.
func mayNotAsk(err error) bool {
	status := refused(err).status
	return status == http.StatusForbidden || status == http.StatusNotFound || status == http.StatusMethodNotAllowed
}

type clusterHealth struct {
	DataNodes int `json:"number_of_data_nodes"`
	Indices   map[string]struct {
		Status string `json:"status"`
	} `json:"indices"`
}

// health is the master's word on the cluster, and on each of these indices.
func (s *Store) health(ctx context.Context, names ...string) (h clusterHealth, err error) {
	// The wildcard spares the master the sum of all indices, and waits for none to exist.
	req := esapi.ClusterHealthRequest{Index: []string{s.name(metaIndex) + "*"}, MasterTimeout: masterWait, Timeout: masterWait}
	if len(names) > 0 {
		req.Index, req.Level = names, "indices"
	}
	err = s.do(ctx, req, &h)
	return h, err
}
