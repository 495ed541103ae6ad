package deploy

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
)

const (
	namespace   = "agents"
	corePath    = "/api/v1/namespaces/" + namespace
	appsPath    = "/apis/apps/v1/namespaces/" + namespace
	batchPath   = "/apis/batch/v1/namespaces/" + namespace
	gatewayPath = "/apis/gateway.networking.k8s.io/v1/namespaces/" + namespace

	definitionsPath = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
)

// object has the fields that the tests read, of every kind.
type object struct {
	Kind     string
	Metadata struct {
		Name                string
		Generation          int
		Labels, Annotations map[string]string
	}
	Data map[string]string
	Spec struct {
		podSpec
		Replicas    *int
		Template    *object
		JobTemplate *object
		Selector    map[string]any
		Ports       []struct {
			Name, TargetPort, AppProtocol string
			Port                          int
		}
		Endpoints  []struct{ Port, Path, Scheme string }
		Groups     []map[string]any
		Egress     []any
		Rules      []rule
		Hostnames  []string
		ParentRefs []struct{ Name string }
		TLS        []struct {
			Hosts      []string
			SecretName string
		}
	}
}

// kubernetes is a real API server, without controllers or nodes. Its one
// namespace warns of pods that are not restricted.
type kubernetes struct {
	harness.Client
	config string
}

func freeAddr(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Check(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func encodePEM(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func trusting(authority string) *tls.Config {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(authority))
	return &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
}

func startKubernetes(t *testing.T) *kubernetes {
	etcd, apiServer := harness.Tool(t, "etcd"), harness.Tool(t, "kube-apiserver")
	dir, token := t.TempDir(), rand.Text()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	harness.Check(t, err)
	der, err := x509.MarshalECPrivateKey(key)
	harness.Check(t, err)
	keyFile := harness.TempFile(t, "accounts.key", encodePEM("EC PRIVATE KEY", der))

	clients, peers, addr := "http://"+freeAddr(t), "http://"+freeAddr(t), freeAddr(t)
	harness.Start(t, exec.Command(etcd, "--data-dir", filepath.Join(dir, "etcd"),
		"--listen-client-urls", clients, "--advertise-client-urls", clients,
		"--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers, "--initial-cluster", "default="+peers))
	host, port, _ := net.SplitHostPort(addr)
	server := harness.Start(t, exec.Command(apiServer, "--etcd-servers", clients, "--cert-dir", dir,
		"--bind-address", host, "--advertise-address", host, "--secure-port", port, "--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=10.96.0.0/24", "--service-account-issuer=https://"+addr,
		"--service-account-key-file", keyFile, "--service-account-signing-key-file", keyFile,
		"--token-auth-file", harness.TempFile(t, "tokens.csv", token+",admin,1,system:masters\n"), "--authorization-mode=RBAC"))

	authority := filepath.Join(dir, "apiserver.crt")
	server.AwaitLog(t, "Serving securely")
	k := &kubernetes{
		Client: harness.NewClient("https://"+addr, trusting(readFile(t, authority))).WithToken(token),
		config: harness.TempFile(t, "kubeconfig", fmt.Sprintf(`
clusters: [{name: test, cluster: {server: "https://%s", certificate-authority: %q}}]
users: [{name: test, user: {token: %q}}]
contexts: [{name: test, context: {cluster: test, user: test, namespace: %s}}]
current-context: test`, addr, authority, token, namespace)),
	}
	server.Await(t, "to be ready", func() bool { return k.has(t, "/readyz") })
	k.create(t, "/api/v1/namespaces", `{metadata: {name: `+namespace+`, labels: {pod-security.kubernetes.io/warn: restricted}}}`)
	k.create(t, corePath+"/serviceaccounts", `{metadata: {name: default}}`)
	return k
}

// tenant is a user whose rights end at the namespace.
func (k *kubernetes) tenant(t *testing.T) *kubernetes {
	const rbacPath = "/apis/rbac.authorization.k8s.io/v1/namespaces/" + namespace
	k.create(t, rbacPath+"/roles", `{metadata: {name: tenant}, rules: [{apiGroups: ["", apps, policy], resources: ["*"], verbs: ["*"]}]}`)
	k.create(t, rbacPath+"/rolebindings", `{metadata: {name: tenant}, roleRef: {kind: Role, name: tenant}, subjects: [{kind: User, name: tenant}]}`)
	tenant := &kubernetes{
		Client: k.With("Impersonate-User", "tenant"),
		config: harness.TempFile(t, "kubeconfig", strings.Replace(readFile(t, k.config), "user: {", "user: {as: tenant, ", 1)),
	}
	harness.Eventually(t, "the tenant's role", func() bool { return tenant.has(t, corePath+"/secrets") })
	return tenant
}

func (k *kubernetes) has(t *testing.T, path string) bool {
	r, err := k.Do(t.Context(), http.MethodGet, path, nil)
	return err == nil && r.StatusCode == http.StatusOK
}

func (k *kubernetes) get(t *testing.T, path string) (o object) {
	t.Helper()
	k.Get(t, path).Want(t, http.StatusOK).Decode(t, &o)
	return o
}

func (k *kubernetes) create(t *testing.T, path, manifest string) {
	t.Helper()
	k.Post(t, path, "application/json", []byte(toJSON(t, fromYAML[any](t, manifest)[0]))).Want(t, http.StatusCreated)
}

func (k *kubernetes) createSecret(t *testing.T, name string, data map[string]string) {
	t.Helper()
	k.create(t, corePath+"/secrets", fmt.Sprintf(`{metadata: {name: %s}, stringData: %s}`, name, toJSON(t, data)))
}

func (k *kubernetes) secret(t *testing.T, name string) map[string][]byte {
	t.Helper()
	var secret struct{ Data map[string][]byte }
	k.Get(t, corePath+"/secrets/"+name).Want(t, http.StatusOK).Decode(t, &secret)
	return secret.Data
}

// admitMonitoring makes one of the Prometheus Operator's kinds known, but not its schema.
func (k *kubernetes) admitMonitoring(t *testing.T, kind string) {
	plural := strings.ToLower(kind) + "s"
	k.create(t, definitionsPath, fmt.Sprintf(`
metadata: {name: %[1]s.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {plural: %[1]s, kind: %[2]s}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`,
		plural, kind))
	harness.Eventually(t, kind, func() bool { return k.has(t, "/apis/monitoring.coreos.com/v1/"+plural) })
}

// admitGatewayAPI installs the routes' published definitions, which come in the project's Go module.
func (k *kubernetes) admitGatewayAPI(t *testing.T) {
	module := fromJSON[struct{ Dir string }](t, shell(t, t.TempDir(), "go mod download -json sigs.k8s.io/gateway-api@v1.4.0"))
	for _, plural := range []string{"httproutes", "grpcroutes"} {
		k.create(t, definitionsPath, readFile(t, module.Dir, "config", "crd", "standard", "gateway.networking.k8s.io_"+plural+".yaml"))
		harness.Eventually(t, plural, func() bool { return k.has(t, gatewayPath+"/"+plural) })
	}
}

func (k *kubernetes) helm(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.Command(harness.Tool(t, "helm"), args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+k.config, "KUBECACHEDIR="+t.TempDir())
	return cmd
}
