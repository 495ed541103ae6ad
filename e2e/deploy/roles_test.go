package deploy

import (
	"crypto/x509"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
)

type role struct {
	Indices []struct{ Names, Privileges []string }
}

func readRole(t *testing.T, name string) role {
	return fromJSON[role](t, readFile(t, harness.Root(t), "charts", "roles", name+".json"))
}

// openSearchRole is a role of OpenSearch's security plugin, which the test node lacks.
type openSearchRole struct {
	Cluster []string `json:"cluster_permissions"`
	Indices []struct {
		Actions []string `json:"allowed_actions"`
	} `json:"index_permissions"`
}

// permissionsFor is what the plugin's documentation requires for a request, of the
// cluster and of an index. One that is not known here needs what no role has.
func permissionsFor(r *http.Request) (cluster, index string) {
	switch path := r.URL.Path; {
	case strings.HasPrefix(path, "/_cluster/") && r.Method == http.MethodGet:
		return "cluster_monitor", "read"
	case path == "/_mget":
		return "indices:data/read/mget", "read"
	case path == "/_search/scroll" && r.Method == http.MethodDelete:
		return "indices:data/read/scroll/clear", "read"
	case path == "/_search/scroll":
		return "indices:data/read/scroll", "read"
	case strings.HasSuffix(path, "/_search"), strings.HasSuffix(path, "/_field_caps"):
		return "", "read"
	case path == "/_bulk":
		return "indices:data/write/bulk", "write"
	case !strings.HasPrefix(path, "/_") && slices.Contains([]string{"_refresh", "_settings", "_mapping", "_flush", "_forcemerge", "_stats", "_segments", ""}, strings.SplitN(path+"/", "/", 4)[2]):
		return "", "manage"
	}
	return "unlimited", "unlimited"
}

// guardedStore is the real cluster behind TLS and a login. A request beyond its
// caller's role in charts/roles/opensearch fails the test.
type guardedStore struct {
	harness.Store
	// Its certificate is its own authority, for 127.0.0.1 and example.com.
	cert, key string
}

// guard takes the role of each Authorization header.
func guard(t *testing.T, store harness.Store, logins map[string]string) guardedStore {
	roles := map[string]openSearchRole{}
	for login, name := range logins {
		roles[login] = fromJSON[openSearchRole](t, readFile(t, harness.Root(t), "charts", "roles", "opensearch", name+".json"))
	}
	proxy := harness.NewProxy(t, store)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		login := r.Header.Get("Authorization")
		cluster, index := permissionsFor(r)
		if role, known := roles[login]; !known || cluster != "" && !slices.Contains(role.Cluster, cluster) || !slices.Contains(role.Indices[0].Actions, index) {
			t.Errorf("%s %s needs %q and %q, which the role %q lacks", r.Method, r.URL, cluster, index, logins[login])
		}
		r.Header.Del("Authorization")
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	harness.Check(t, err)
	store.URL = server.URL
	return guardedStore{store, encodePEM("CERTIFICATE", server.Certificate().Raw), encodePEM("PRIVATE KEY", key)}
}

const (
	ingestLogin      = "Basic aW5nZXN0OnB3" // ingest:pw
	queryLogin       = "APIKey cXVlcnk="
	maintenanceLogin = "Basic a2VlcGVyOnB3" // keeper:pw
)

func guardByRole(t *testing.T, store harness.Store) guardedStore {
	return guard(t, store, map[string]string{ingestLogin: "ingest", queryLogin: "query", maintenanceLogin: "maintenance"})
}

func TestOpenSearchsRolesCoverWhatEachPartAsksOfTheStore(t *testing.T) {
	onCluster(t)
	store := guardByRole(t, harness.NewStore(t, harness.Elastic))
	trusting := suite.WithEnv("PARLEY_STORE_CA_FILE=" + harness.TempFile(t, "ca.crt", store.cert))
	ingest := trusting.Ingest(t, store.Store, "--store-user=ingest", "--store-password=pw")
	query := trusting.Query(t, store.Store, "--store-api-key=cXVlcnk=", "--read-window=1")

	sender, chain := harness.NewSender(), harness.Talk("c", "one", "two", "three")
	ingest.Push(t, sender, chain.Files()...)
	ingest.Push(t, sender, chain.Files()...)
	query.Verified(t, sender, "c")
	harness.Eventually(t, "the indexer", func() bool { return strings.Contains(query.Get(t, "/api/v1/search?q=three").Text(), `"snippet"`) })
	for _, path := range []string{"/api/v1/usage?groupBy=day", "/api/v1/senders", "/api/v1/export?service=" + sender.Service} {
		query.Get(t, path).Want(t, http.StatusOK)
	}
	for _, command := range [][]string{
		{"reindex"},
		{"sweep", "--cold-after=0.001s"},
		{"delete", "--yes", "--service", sender.Service, "--conversation=c", "--erase-wait=1s"},
		{"undelete", "--service", sender.Service, "--conversation=c"},
	} {
		succeeded(t, trusting.Parley(t, slices.Concat(command, store.Args(), []string{"--store-user=keeper", "--store-password=pw"})...))
	}
}
