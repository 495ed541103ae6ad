package deploy

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
)

// rule has the fields of the rules of an Ingress, an HTTPRoute and a GRPCRoute.
type rule struct {
	Host string
	HTTP struct {
		Paths []struct {
			Path, PathType string
			Backend        struct {
				Service struct {
					Name string
					Port struct{ Name string }
				}
			}
		}
	}
	Matches     []struct{ Path struct{ Type, Value string } }
	BackendRefs []struct {
		Name string
		Port int
	}
	Timeouts struct{ Request string }
}

// route leads a path of a host to a port of a Service, as in "ingest:grpc".
type route struct {
	host, path, to string
	exact, h2c     bool
}

func routesOf(t *testing.T, objects map[string]object) (routes []route) {
	t.Helper()
	add := func(host, path, pathType, service string, port any) {
		service = strings.TrimPrefix(service, "team-parley-")
		for _, p := range objects["Service/"+service].Spec.Ports {
			if port == p.Name || port == p.Port {
				routes = append(routes, route{host, path, service + ":" + p.TargetPort, pathType == "Exact", p.AppProtocol == "kubernetes.io/h2c"})
				return
			}
		}
		t.Fatalf("%s has no port %v", service, port)
	}
	for _, o := range objects {
		for _, r := range o.Spec.Rules {
			for _, p := range r.HTTP.Paths {
				add(r.Host, p.Path, p.PathType, p.Backend.Service.Name, p.Backend.Service.Port.Name)
			}
			for _, to := range r.BackendRefs {
				if r.Matches == nil {
					add(o.Spec.Hostnames[0], "/", "PathPrefix", to.Name, to.Port)
				}
				for _, match := range r.Matches {
					add(o.Spec.Hostnames[0], match.Path.Value, match.Path.Type, to.Name, to.Port)
				}
			}
		}
	}
	slices.SortFunc(routes, func(a, b route) int { return cmp.Compare(len(b.path), len(a.path)) })
	return routes
}

// unrouted is the answer to a request that no route takes. Neither service gives it.
const unrouted = http.StatusMisdirectedRequest

// front does a controller's work for one host, and returns a client of it.
func front(t *testing.T, routes []route, host string, s *harness.Stack) harness.Client {
	addrs := map[string]string{"query:http": s.Query.Addr(t, "http"), "ingest:http": s.Ingest.Addr(t, "http"), "ingest:grpc": s.Ingest.Addr(t, "grpc")}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		i := slices.IndexFunc(routes, func(to route) bool {
			return to.host == host && (r.URL.Path == to.path || !to.exact && strings.HasPrefix(r.URL.Path, strings.TrimSuffix(to.path, "/")+"/"))
		})
		if i < 0 {
			w.WriteHeader(unrouted)
			return
		}
		transport := &http.Transport{Protocols: new(http.Protocols)}
		defer transport.CloseIdleConnections()
		transport.Protocols.SetHTTP1(!routes[i].h2c)
		transport.Protocols.SetUnencryptedHTTP2(routes[i].h2c)
		proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: addrs[routes[i].to]})
		proxy.Transport = transport
		proxy.ServeHTTP(w, r)
	}))
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	t.Cleanup(server.Close)
	return harness.NewClient(server.URL, nil)
}

func TestRoutesCarryPushesAndReadsButNotMetrics(t *testing.T) {
	t.Parallel()
	s := suite.Shared(t, harness.SQLite)
	check := func(t *testing.T, values, pushHost, grpcHost string) {
		routes := routesOf(t, render(t, values))
		read, push, grpc := front(t, routes, "a", s), front(t, routes, pushHost, s), front(t, routes, grpcHost, s)
		sender, exporter := harness.NewSender(), harness.NewExporter(t, push, strings.TrimPrefix(grpc.URL, "http://"))
		succeeded(t, suite.Parley(t, "check", "--endpoint", push.URL, "--url", read.URL, "--service", sender.Service))
		harness.Equal(t, "a push over gRPC", exporter.Send(t.Context(), harness.Transport{GRPC: true}, sender.Logs(harness.Talk("c", "hello").Files()...)).Stored(), true)
		push.Post(t, "/v1/metrics", "application/json", []byte("{}")).Want(t, http.StatusOK)
		read.Verified(t, sender, "c")

		page, api := read.Get(t, "/").Want(t, http.StatusOK).Text(), read.Get(t, "/api/v1/openapi.yaml").Want(t, http.StatusOK).Text()
		read.Get(t, "/"+regexp.MustCompile(`assets/[^"]+`).FindString(page)).Want(t, http.StatusOK)
		paths := fromYAML[struct{ Paths map[string]any }](t, api)[0].Paths
		harness.Equal(t, "the API's paths are found", len(paths) > 0, true)
		for _, path := range append(slices.Collect(maps.Keys(paths)), "/mcp", "/auth/login", "/auth/callback", "/auth/logout") {
			harness.Equal(t, path+" is routed", read.Get(t, path).StatusCode != unrouted, true)
		}

		wantIn(t, s.Query.Get(t, "/metrics").Text(), "# HELP")
		for _, host := range []harness.Client{read, push, grpc} {
			for _, path := range []string{"/metrics", "/api/../metrics", "/v1/logs/../../metrics"} {
				harness.Equal(t, path+" gives metrics", strings.Contains(host.Get(t, path).Text(), "# HELP"), false)
			}
		}
		if pushHost != "a" {
			read.Post(t, "/v1/logs", "application/json", []byte("{}")).Want(t, unrouted)
			push.Get(t, sender.ViewPath("c")).Want(t, unrouted)
		}
	}
	for _, kind := range []string{"ingress: {", "gateway: {parentRefs: [{name: public}], "} {
		for _, c := range []struct{ name, values, push, grpc string }{
			{"one host", ``, "a", "a"},
			{"pushes apart", `push: {host: b}`, "b", "b"},
			{"gRPC apart", `grpc: {host: c}`, "a", "c"},
			{"three hosts", `push: {host: b}, grpc: {host: c}`, "b", "c"},
		} {
			t.Run(kind[:7]+" with "+c.name, func(t *testing.T) {
				check(t, fmt.Sprintf("query: {service: {httpPort: 80}, %s}\n%senabled: true, host: a, %s}", signOn, kind, c.values), c.push, c.grpc)
			})
		}
	}
}

func TestEachHostHasItsOwnGatewayOrCertificate(t *testing.T) {
	t.Parallel()
	objects := render(t, `
gateway: {enabled: true, host: a, parentRefs: [{name: inside}], push: {host: b, parentRefs: [{name: outside}]}}
ingress: {enabled: true, host: a, tlsSecret: inside, annotations: {login: sso}, push: {host: b, tlsSecret: outside}}`)
	for name, want := range map[string]string{"HTTPRoute/read": "inside", "HTTPRoute/push": "outside", "HTTPRoute/grpc": "outside"} {
		harness.Equal(t, name, objects[name].Spec.ParentRefs, []struct{ Name string }{{want}})
		harness.Equal(t, "the timeout of "+name, objects[name].Spec.Rules[0].Timeouts.Request, "0s")
	}
	for name, want := range map[string]string{"Ingress/http": "[{[a] inside}] sso", "Ingress/push": "[{[b] outside}] ", "Ingress/grpc": "[{[b] outside}] "} {
		harness.Equal(t, name, fmt.Sprint(objects[name].Spec.TLS, " ", objects[name].Metadata.Annotations["login"]), want)
	}
}

func TestOnlyGRPCWithoutTLSIsMarkedH2C(t *testing.T) {
	t.Parallel()
	for values, want := range map[string][]string{`{}`: {"kubernetes.io/h2c", "http", "http"}, `tls: {existingSecret: own}`: {"https", "https", "https"}} {
		objects, got := render(t, values), []string{}
		for _, port := range slices.Concat(objects["Service/ingest"].Spec.Ports, objects["Service/query"].Spec.Ports) {
			got = append(got, port.AppProtocol)
		}
		harness.Equal(t, values, got, want)
	}
}
