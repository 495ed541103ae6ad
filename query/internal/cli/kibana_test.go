package cli

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestKibanaImportsWhatItPrints(t *testing.T) {
	printed, _, _ := parley(t, "kibana", "--index-prefix", "team.a")
	requests := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		file, header, err := r.FormFile("file")
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		objects, _ := io.ReadAll(file)
		requests <- fmt.Sprintln(r.Method, r.URL, r.Header.Get("kbn-xsrf"), header.Filename, string(objects) == printed, r.Header.Get("Authorization"))
		fmt.Fprintf(w, `{"success":true,"successCount":%d}`, strings.Count(string(objects), "\n"))
	}))
	defer server.Close()

	f := func(url, path, authorization string, flags ...string) {
		t.Helper()
		stdout, stderr, exit := parley(t, append([]string{"kibana", "--index-prefix", "team.a", "--kibana-url", url}, flags...)...)
		if exit != 0 {
			t.Fatalf("exit %d: %s", exit, stderr)
		}
		wantInOrder(t, stdout, "Imported 16 saved objects", "Parley (team.a)")
		wantInOrder(t, <-requests, "POST "+path+"/api/saved_objects/_import?overwrite=true true parley.ndjson true "+authorization+"\n")
	}
	f(server.URL, "", "")
	f(server.URL+"/base/", "/base/s/agents", "ApiKey a2V5", "--kibana-space", "agents", "--kibana-api-key", "a2V5\n")
	f(server.URL, "", "Basic dTpw", "--kibana-user", "u", "--kibana-password", "p")
	f(strings.Replace(server.URL, "//", "//u:p@", 1), "", "Basic dTpw")
}

func TestAFailedImportSaysWhy(t *testing.T) {
	f := func(status int, body string, wants ...string) {
		t.Helper()
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if status == http.StatusFound {
				w.Header().Set("Location", "/login")
			}
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		}))
		defer server.Close()
		wantFailure(t, exitFailure, []string{"kibana", "--kibana-url", server.URL}, wants...)
	}
	f(200, `{"success":false,"errors":[{"type":"lens","id":"x","error":{"type":"missing_references"}}]}`, "lens x: missing_references")
	f(200, `<html>`, "not that of Kibana", "--kibana-url")
	f(302, ``, "302", "/login")
	f(401, `{"statusCode":401,"error":"Unauthorized","message":"who is there"}`, "who is there", "--kibana-user")
	f(422, `{"message":"belongs to a more recent version"}`, "more recent", "8.9")
	wantFailure(t, exitFailure, []string{"kibana", "--index-prefix", "a,*"}, "--index-prefix")
	wantFailure(t, exitFailure, []string{"kibana", "--kibana-url", "kibana:5601"}, "want an address")
}
