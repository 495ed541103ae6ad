package e2e

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"gopkg.in/yaml.v3"

	"parley/e2e/internal/harness"
)

// wantRefusedPush needs the HTTP status, or the gRPC code, with a message.
func wantRefusedPush(t *testing.T, o harness.Outcome, status int, code codes.Code) {
	t.Helper()
	if refused := o.Status == status && o.Code == codes.OK || o.Status == 0 && o.Code == code; !refused || o.Message == "" {
		t.Errorf("got %+v, want %d or %s", o, status, code)
	}
}

// wantRefusedReads needs every way of reading to answer with the status, in a form its clients understand.
func wantRefusedReads(t *testing.T, client harness.Client, sender harness.Sender, status int) {
	t.Helper()
	for _, path := range []string{sender.ViewPath("c"), sender.FilesPath("c", "c", 1), "/api/v1/conversations"} {
		client.Get(t, path).Problem(t, status)
	}
	answer := client.TryGraphQL(t, `{ listServices { name } }`, nil)
	answer.Want(t, status)
	wantGraphError(t, answer)
}

func TestATokenIsNeededAndComesInThreeForms(t *testing.T) {
	tokens := harness.TempFile(t, "tokens.yaml", `tokens:
  - {name: laptops, secret: "push:secret", can: [push]}
  - {name: dashboard, secret: "read:secret", can: [read]}`)
	s := suite.Stack(t, onAnyStore(t).Store, "--tokens-file", tokens)
	sender, files := harness.NewSender(), harness.Talk("c", "hi").Files()

	for _, form := range []func(secret string) (header, value string){
		func(secret string) (string, string) { return "Authorization", "Bearer " + secret },
		func(secret string) (string, string) { return "Authorization", basicAuth(secret) },
		func(secret string) (string, string) { return "Authentication", secret },
	} {
		for _, via := range []harness.Transport{{}, {JSON: true}, {GRPC: true}} {
			push := func(secret string) harness.Outcome {
				return s.Ingest.Presenting(form(secret)).Send(t.Context(), via, sender.Logs(files...))
			}
			wantRefusedPush(t, push("wrong:secret"), http.StatusUnauthorized, codes.Unauthenticated)
			wantRefusedPush(t, push("read:secret"), http.StatusForbidden, codes.PermissionDenied)
			harness.Equal(t, "stored", push("push:secret").Stored(), true)
		}
		reader := func(secret string) harness.Client {
			header, value := form(secret)
			return s.Query.With(header, value)
		}
		wantRefusedReads(t, reader("wrong:secret"), sender, http.StatusUnauthorized)
		wantRefusedReads(t, reader("push:secret"), sender, http.StatusForbidden)
		reader("read:secret").Verified(t, sender, "c")
	}

	for _, via := range httpAndGRPC() {
		wantRefusedPush(t, s.Ingest.Send(t.Context(), via, sender.Logs(files...)), http.StatusUnauthorized, codes.Unauthenticated)
		wantRefusedPush(t, s.Ingest.SendMetrics(t.Context(), via, nil), http.StatusUnauthorized, codes.Unauthenticated)
	}
	wantRefusedReads(t, s.Query.Client, sender, http.StatusUnauthorized)
	for _, service := range []harness.Service{s.Ingest.Service, s.Query.Service} {
		for _, path := range []string{"/healthz", "/readyz", "/metrics"} {
			service.Get(t, path).Want(t, http.StatusOK)
		}
		if log := service.Log(); strings.Contains(log, ":secret") {
			t.Errorf("a secret is in the log:\n%s", log)
		}
	}
}

func TestEveryDescribedRouteNeedsAToken(t *testing.T) {
	const description = "/api/v1/openapi.yaml"
	q := suite.Query(t, onAnyStore(t).Store, "--tokens-file", harness.TempFile(t, "tokens.yaml", `tokens: [{name: laptops, secret: s3cret, can: [push]}]`))
	var api struct{ Paths map[string]any }
	harness.Check(t, yaml.Unmarshal(q.Get(t, description).Want(t, http.StatusOK).Body, &api))
	delete(api.Paths, description)
	if len(api.Paths) == 0 {
		t.Fatal("no route is described")
	}
	for template := range api.Paths {
		path := regexp.MustCompile(`\{\w+\}`).ReplaceAllString(template, "1")
		q.Get(t, path).Problem(t, http.StatusUnauthorized)
		q.WithToken("s3cret").Get(t, path).Problem(t, http.StatusForbidden)
	}
}

func TestAPushBeyondItsScopeIsRefusedWholeUntilTheScopeIsMended(t *testing.T) {
	shared := onAnyStore(t)
	inside, outside, files := harness.NewSender(), harness.NewSender(), harness.Talk("c", "hi").Files()
	file := func(services string) string {
		return `tokens: [{name: laptops, secret: s3cret, can: [push], services: [` + services + `], instances: ["dev@*"]}]`
	}
	tokens := harness.TempFile(t, "tokens.yaml", file(inside.Service))
	in := suite.Ingest(t, shared.Store, "--tokens-file", tokens)
	push := func(via harness.Transport, other harness.Sender) harness.Outcome {
		return in.Presenting("Authentication", "s3cret").Send(t.Context(), via, harness.Join(inside.Logs(files...), other.Logs(files...)))
	}
	for _, via := range httpAndGRPC() {
		wantRefusedPush(t, push(via, outside), http.StatusForbidden, codes.PermissionDenied)
		wantRefusedPush(t, push(via, inside.As("ci@runner")), http.StatusForbidden, codes.PermissionDenied)
	}
	shared.Query.Get(t, inside.ViewPath("c")).Problem(t, http.StatusNotFound)

	harness.Check(t, os.WriteFile(tokens, []byte(file(`"agent-*"`)), 0o600))
	harness.Eventually(t, "the wider scope", func() bool { return push(harness.Transport{}, outside).Stored() })
	shared.Query.Verified(t, outside, "c")
}

func TestABadEntryDisablesOnlyItselfAndKeepsNoRevokedTokenAlive(t *testing.T) {
	entry := func(name string) string {
		return "  - {name: " + name + ", secret: " + name + "-secret, can: [push, read]}\n"
	}
	tokens := harness.TempFile(t, "tokens.yaml", "tokens:\n"+entry("kept")+entry("mistyped")+entry("revoked"))
	s := suite.Stack(t, onAnyStore(t).Store, "--tokens-file", tokens)
	// want waits for both services, and compares the statuses of a push and a read for each token.
	want := func(broken, disabled float64, statuses ...int) {
		t.Helper()
		for _, service := range []harness.Service{s.Ingest.Service, s.Query.Service} {
			harness.Eventually(t, "the reload", func() bool {
				return service.Metric(t, "parley_file_broken", "file=tokens") == broken && service.Metric(t, "parley_tokens_disabled") == disabled
			})
			if strings.Contains(service.Log(), "-secret") {
				t.Errorf("a secret is in the log:\n%s", service.Log())
			}
		}
		var got []int
		for _, secret := range []string{"kept-secret", "mistyped-secret", "revoked-secret"} {
			got = append(got, s.Ingest.Presenting("Authentication", secret).Send(t.Context(), harness.Transport{}, harness.NewSender().Logs()).Status,
				s.Query.WithToken(secret).TryGraphQL(t, `{ version }`, nil).StatusCode)
		}
		harness.Equal(t, "the statuses", got, statuses)
	}

	// A Collector drops its data at a 401, and keeps it at a 503.
	harness.Check(t, os.WriteFile(tokens, []byte("tokens:\n"+strings.Replace(entry("mistyped"), "}", "", 1)+entry("kept")), 0o600))
	want(1, 1, 200, 200, 503, 401, 401, 401)
	s.Query.AwaitLog(t, `"level":"error"`, "line 2")
	harness.Check(t, os.WriteFile(tokens, []byte("\uFEFFtokens:\r\n"+entry("kept")+entry("mistyped")), 0o600))
	want(0, 0, 200, 200, 200, 200, 401, 401)
	harness.Check(t, os.Remove(tokens))
	want(1, 0, 200, 200, 200, 200, 401, 401)
}

func TestWhatIsOutsideAReadersScopeDoesNotExist(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		ci := harness.NewSender().As("ci@runner")
		laptop, foreign := ci.As("dev@laptop"), harness.NewSender().As("ci@runner")
		noCI := harness.Sender{Service: ci.Service + "-more", Instance: "dev@laptop"}
		tokens := harness.TempFile(t, "tokens.yaml", `tokens:
  - {name: dashboard, secret: narrow, can: [read], services: ["`+ci.Service+`*"], instances: ["ci@*"]}
  - {name: admin, secret: wide, can: [read]}`)
		q := suite.Query(t, s.Store, "--tokens-file", tokens)

		// read is every answer about a sender that a token can get.
		read := func(secret string, sender harness.Sender) []string {
			client := q.WithToken(secret)
			answers := []string{client.TryGraphQL(t, `query ($l: ConversationListCondition!, $c: ConversationCondition!, $d: Duration!, $name: String!, $id: String!, $key: ID!, $instance: String!) {
				listConversations(condition: $l, duration: $d) { errorReason conversations { conversation round serviceInstanceName } }
				getConversationView(condition: $c) { errorReason yaml }
				getConversationRawFiles(condition: $c) { errorReason files { id body } }
				findService(serviceName: $name) { name } getService(serviceId: $id) { name } getInstance(instanceId: $instance) { name }
				listInstances(duration: $d, serviceId: $key) { name } listInstancesByName(duration: $d, service: {serviceName: $name}) { name }
			}`, harness.Vars{
				"l": sender.Condition(), "c": sender.Condition().With("conversation", "c"), "d": harness.AllTime(),
				"name": sender.Service, "id": serviceID(sender.Service), "key": serviceID(sender.Service), "instance": instanceID(sender),
			}).Want(t, http.StatusOK).Text()}
			answers = append(answers, client.Get(t, sender.ViewPath("c")).Text(), client.Get(t, sender.FilesPath("c", "c", 1, 2)).Text())
			for _, route := range []string{"?", "?idPrefix=c&", "/c/view?", "/c/outline?", "/c/talk?id=talk/2&", "/c/records/2/1?", "/c/bodies/2/1?", "/c/verification?"} {
				answers = append(answers, client.Get(t, "/api/v1/conversations"+route+"service="+sender.Service).Text())
			}
			for _, route := range []string{"senders", "export"} {
				answers = append(answers, client.Get(t, "/api/v1/"+route+"?service="+sender.Service).Text())
			}
			if secret == "narrow" {
				answers = append(answers, client.Get(t, "/api/v1/conversations").Text(), client.Get(t, "/api/v1/services").Text(),
					client.TryGraphQL(t, `query ($d: Duration!) { listServices { name } getAllServices(duration: $d) { name } }`, harness.Vars{"d": harness.AllTime()}).Text())
			}
			return answers
		}
		c := harness.Talk("c", "shared", "private")
		s.Ingest.Push(t, ci, c.Data[0], c.Rounds[0])
		senders := []harness.Sender{ci, ci.As(""), laptop, foreign, foreign.As(""), noCI}
		before := map[harness.Sender][]string{}
		for _, sender := range senders {
			before[sender] = read("narrow", sender)
		}
		wantWords(t, "what is in scope", before[ci][0], "shared")

		for _, sender := range []harness.Sender{laptop, foreign, noCI} {
			s.Ingest.Push(t, sender, c.Files()...)
		}
		for _, sender := range senders {
			// The wide token goes first, so that whatever is cached is cached.
			if wide := read("wide", sender); sender != ci {
				wantWords(t, "what the wide token reads", wide[0], "private")
			}
			harness.Equal(t, fmt.Sprint("the answers about ", sender), read("narrow", sender), before[sender])
		}
	})
}

func TestEachReadIsLoggedWithItsToken(t *testing.T) {
	s := onAnyStore(t)
	sender := harness.NewSender()
	q := suite.Query(t, s.Store, "--tokens-file", harness.TempFile(t, "tokens.yaml", `tokens: [{name: dashboard, secret: s3cret, can: [read]}]`))
	client := q.WithToken("s3cret")
	for conversation, read := range map[string]func(id string){
		"by-view":    func(id string) { client.View(t, sender, id) },
		"by-files":   func(id string) { client.Files(t, sender, id, id, 1) },
		"by-graphql": func(id string) { client.ViewYAML(t, sender, id) },
		"by-raw":     func(id string) { client.RawFiles(t, sender, id, nil, true) },
	} {
		s.Ingest.Push(t, sender, harness.Talk(conversation, "hi").Files()...)
		read(conversation)
		q.AwaitLog(t, `"user":{"name":"dashboard"}`, `"conversations":["`+conversation+`"]`)
	}
}
