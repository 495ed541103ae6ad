// Package elastic keeps Parley's store in Elasticsearch or in OpenSearch, using
// only the requests that they have in common.
package elastic

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/elastic/elastic-transport-go/v8/elastictransport"
	"golang.org/x/sync/semaphore"

	"parley/shared/store"
)

const (
	// maxScrolls caps the scrolls open at once, of which a node allows 500 to
	// all its clients. Further reads search page by page.
	maxScrolls  = 32
	dialTimeout = 5 * time.Second
	// closeTimeout is how long Close waits for scrolls to be cleared.
	closeTimeout = 2 * time.Second
)

// Config says which cluster to use and how.
type Config struct {
	// URL is one node or a load balancer. Given several, the client library
	// would take each cancelled request for a dead node.
	URL            *url.URL
	User, Password string
	APIKey         string
	// TLS is nil to trust the system's authorities.
	TLS *tls.Config

	// Prefix starts the name of every index.
	Prefix string
	// Shards applies to the indices that Migrate creates.
	Shards int
	// Replicas applies to all. Nil leaves the number to the cluster.
	Replicas *int

	store.Options
}

// Store is the adapter.
type Store struct {
	cfg    Config
	schema []definition
	// format is that of this build.
	format int
	http   *http.Transport
	// transport is the plain one: the library's full client refuses OpenSearch.
	transport *elastictransport.Client
	scrolls   *semaphore.Weighted
	throttle  *throttle
	// answers holds spare *bytes.Buffer. Without them a long read would allocate all that it reads.
	answers sync.Pool
	// ceilings holds a ceiling for each pageKind that has met a limit.
	ceilings sync.Map
	master   lease

	// answered is set once the cluster has answered anything, and established once
	// its schema was seen complete. lost is set while Check finds a vital part lost.
	answered, established, lost atomic.Bool
	// isElasticsearch is set if the last answer said that it came from that product.
	isElasticsearch atomic.Bool

	// migrating guards the rest.
	migrating       sync.Mutex
	replicasApplied bool
	// unreplaced is the last failure to make a sound index.
	unreplaced struct {
		at  time.Time
		err error
	}
}

var _ store.Store = (*Store)(nil)

// Open sends no request.
func Open(cfg Config) (*Store, error) {
	s := &Store{
		cfg: cfg, schema: schemaWith(cfg.Tables), format: store.FormatOf(cfg.Tables),
		scrolls: semaphore.NewWeighted(maxScrolls), throttle: newThrottle(), master: lease{turn: make(chan struct{}, 1)},
	}
	s.http = &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSClientConfig:       cfg.TLS,
		TLSHandshakeTimeout:   dialTimeout,
		MaxIdleConnsPerHost:   64,
		ExpectContinueTimeout: time.Second,
		IdleConnTimeout:       50 * time.Second,
		// Bodies are compressed already, and gzip makes reading them several times slower.
		DisableCompression: true,
	}
	var err error
	s.transport, err = elastictransport.NewClient(
		elastictransport.WithURLs(cfg.URL),
		elastictransport.WithTransport(s.http),
		elastictransport.WithBasicAuth(cfg.User, cfg.Password),
		elastictransport.WithAPIKey(cfg.APIKey),
		elastictransport.WithUserAgent("parley"),
		// The library would repeat a scroll page, and so skip one.
		elastictransport.WithDisableRetry(),
	)
	if err != nil {
		return nil, fmt.Errorf("set up the Elasticsearch client: %w", err)
	}
	return s, nil
}

// Close waits briefly for abandoned scrolls to be cleared, and drops the connections.
func (s *Store) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	if s.scrolls.Acquire(ctx, maxScrolls) == nil {
		s.scrolls.Release(maxScrolls)
	}
	s.http.CloseIdleConnections()
	return nil
}
