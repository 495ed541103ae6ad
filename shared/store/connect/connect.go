// Package connect declares the settings that name a store, and opens the adapter
// that they ask for, with its metrics.
package connect

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"
	"github.com/spf13/pflag"

	"parley/shared/index"
	"parley/shared/store"
	"parley/shared/store/elastic"
	"parley/shared/store/sqlite"
)

const (
	storeForms = "http(s)://HOST:9200 or sqlite:PATH"
	// autoReplicas leaves the number to the cluster, but is none while that has one node.
	autoReplicas = "auto"
	maxShards    = 1024
)

// Settings name a store. Start from Defaults, or let Declare fill them in.
type Settings struct {
	// Store may hold a password. Log the Settings, whose String leaves it out.
	Store string

	// The rest are for Elasticsearch, and SQLite ignores them.
	IndexPrefix    string
	User, Password string
	APIKey         string
	CAFile         string
	Shards         int
	Replicas       string
}

// Defaults returns the settings of a store when nothing else is said.
func Defaults(store string) Settings {
	return Settings{Store: store, IndexPrefix: "parley", Shards: 1, Replicas: autoReplicas}
}

// Declare adds the flags that every user of a store takes. What s.Store already
// holds is the default of --store.
func (s *Settings) Declare(fs *pflag.FlagSet) {
	*s = Defaults(s.Store)
	fs.StringVar(&s.Store, "store", s.Store, "where conversations are kept: "+storeForms)
	fs.StringVar(&s.IndexPrefix, "index-prefix", s.IndexPrefix, "start of every Elasticsearch index name, so that installations can share a cluster")
	fs.StringVar(&s.User, "store-user", "", "user name for Elasticsearch")
	fs.StringVar(&s.Password, "store-password", "", "password of --store-user; set it in the environment, where a process list does not show it")
	fs.StringVar(&s.APIKey, "store-api-key", "", "Elasticsearch API key in its encoded form, in place of a user and password")
	fs.StringVar(&s.CAFile, "store-ca-file", "", "PEM file of the authorities to trust for an https store, in place of the system's")
}

// DeclareIndices adds the flags of the service that creates the indices.
func (s *Settings) DeclareIndices(fs *pflag.FlagSet) {
	d := Defaults("")
	fs.IntVar(&s.Shards, "index-shards", d.Shards, "primary shards of each index that grows with the data, and half as many for search; applies when the index is created")
	fs.StringVar(&s.Replicas, "index-replicas", d.Replicas, "replicas of each index, or auto to leave that to the cluster once it has a second node")
}

// String names the store without its credentials.
func (s Settings) String() string {
	if _, ok := s.SQLitePath(); ok {
		return s.Store
	}
	u, err := s.address()
	if err != nil {
		return "(not a store address)"
	}
	u.User = nil
	return u.String()
}

// Options are what the program, not its operator, decides.
type Options struct {
	// ReadOnly makes every write fail.
	ReadOnly bool
	// Metrics may be nil.
	Metrics prometheus.Registerer
	// Log is told what the adapter changes in the store's setup. The zero value logs nothing.
	Log zerolog.Logger
	// Tables, if not nil, replaces the list of derived tables, for tests.
	Tables []index.Table
}

// Open checks the settings and returns the store, which need not be up or exist yet.
func (s *Settings) Open(o Options) (store.Store, error) {
	if s.Store == "" {
		return nil, errors.New("--store is required: " + storeForms)
	}
	if o.Tables == nil {
		o.Tables = index.Tables()
	}
	cfg, err := s.config(o)
	if err != nil {
		return nil, err
	}
	if path, ok := s.SQLitePath(); ok {
		if path == "" || path == ":memory:" {
			return nil, errors.New("--store: sqlite: needs the path of a file, as in sqlite:parley.db")
		}
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			return nil, fmt.Errorf("--store: %s is a directory, and sqlite: needs the path of a file", path)
		}
		// A reader waits for the file, but a writer would wait for a directory that nobody makes.
		if _, err := os.Stat(filepath.Dir(path) + "/"); err != nil && !o.ReadOnly {
			return nil, fmt.Errorf("--store: the directory of %s must exist: %w", path, err)
		}
		file, err := sqlite.Open(path, cfg.Options)
		if err != nil {
			return nil, err
		}
		return index.KeepingUsage(store.Owing(file, store.Deleted, store.Expiring), o.Tables), nil
	}
	cluster, err := s.openCluster(cfg)
	if err != nil {
		return nil, err
	}
	// An erasure rewrites whole segments, which is too much for every sweep.
	return index.KeepingUsage(store.Owing(cluster, store.Deleted), o.Tables), nil
}

// config has all but the cluster's address and credentials.
func (s *Settings) config(o Options) (elastic.Config, error) {
	cfg, err := s.indices()
	if err != nil {
		return cfg, err
	}
	cfg.Options = store.Options{ReadOnly: o.ReadOnly, Observer: newObserver(o.Metrics, o.Log)}
	for _, t := range o.Tables {
		cfg.Tables = append(cfg.Tables, t.Table)
	}
	return cfg, nil
}

func (s *Settings) openCluster(cfg elastic.Config) (*elastic.Store, error) {
	if err := s.connection(&cfg); err != nil {
		return nil, err
	}
	return elastic.Open(cfg)
}

// SQLitePath also takes sqlite://PATH, which people write out of habit.
// SQLitePath returns the file of the store, if it is SQLite.
func (s *Settings) SQLitePath() (string, bool) {
	path, ok := strings.CutPrefix(s.Store, "sqlite:")
	return strings.TrimPrefix(path, "//"), ok
}

// address never quotes the value: a password in a malformed URL cannot be found to be left out.
func (s *Settings) address() (*url.URL, error) {
	u, err := url.Parse(s.Store)
	switch {
	case err != nil, u.Scheme != "http" && u.Scheme != "https", u.Hostname() == "":
		return nil, errors.New("--store must be " + storeForms)
	case strings.Contains(u.Host+u.Path, ","):
		return nil, errors.New("--store takes one address; put a load balancer before several nodes")
	case u.RawQuery != "", u.Fragment != "", strings.Contains(u.Path, "@"):
		return nil, errors.New("--store must not hold ?, # or a stray @; give a password with --store-password")
	}
	u.Path = strings.TrimRight(u.Path, "/")
	return u, nil
}

var validPrefix = regexp.MustCompile(`^[a-z0-9][a-z0-9_.-]{0,199}$`)

func (s *Settings) indices() (elastic.Config, error) {
	cfg := elastic.Config{Prefix: s.IndexPrefix, Shards: s.Shards}
	if !validPrefix.MatchString(s.IndexPrefix) {
		return cfg, fmt.Errorf("--index-prefix %q must be 1 to 200 of a-z, 0-9, '_', '.' and '-', and start with a letter or digit", s.IndexPrefix)
	}
	if s.Shards < 1 || s.Shards > maxShards {
		return cfg, fmt.Errorf("--index-shards is %d, and must be from 1 to %d", s.Shards, maxShards)
	}
	if s.Replicas != autoReplicas {
		n, err := strconv.Atoi(s.Replicas)
		if err != nil || n < 0 {
			return cfg, fmt.Errorf("--index-replicas %q must be %s, or a number from 0", s.Replicas, autoReplicas)
		}
		cfg.Replicas = &n
	}
	return cfg, nil
}

// connection fills in the address, the credentials and the trusted authorities.
func (s *Settings) connection(cfg *elastic.Config) (err error) {
	if cfg.URL, err = s.address(); err != nil {
		return err
	}
	// A secret made from a file often ends in a line break, which is never part of it.
	cfg.User, cfg.Password, cfg.APIKey = strings.TrimSpace(s.User), strings.TrimRight(s.Password, "\r\n"), strings.TrimSpace(s.APIKey)
	if inURL := cfg.URL.User; inURL != nil {
		password, has := inURL.Password()
		if cfg.User != "" || has && cfg.Password != "" {
			return errors.New("--store holds credentials, and so does --store-user or --store-password; give them once")
		}
		if cfg.User, cfg.URL.User = inURL.Username(), nil; has {
			cfg.Password = password
		}
	}
	switch {
	case cfg.APIKey != "" && (cfg.User != "" || cfg.Password != ""):
		return errors.New("--store-api-key cannot be used together with --store-user or --store-password")
	case cfg.User == "" && cfg.Password != "":
		return errors.New("--store-password needs --store-user")
	case cfg.User != "" && cfg.Password == "":
		return errors.New("--store-user needs --store-password")
	case s.CAFile == "":
		return nil
	case cfg.URL.Scheme != "https":
		return errors.New("--store-ca-file needs an https:// address in --store")
	}
	cfg.TLS, err = trusting(s.CAFile)
	return err
}

func trusting(caFile string) (*tls.Config, error) {
	pem, err := os.ReadFile(caFile)
	if err != nil {
		return nil, fmt.Errorf("--store-ca-file: %w", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM([]byte(strings.TrimPrefix(string(pem), "\ufeff"))) {
		return nil, fmt.Errorf("--store-ca-file: %s holds no PEM certificate", caFile)
	}
	return &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}, nil
}
