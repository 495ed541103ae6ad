package kibana

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const importTimeout = 2 * time.Minute

// Server says where a Kibana is and how to authenticate.
type Server struct {
	// URL may have a base path, and a user and password.
	URL string
	// Space is empty for the default one.
	Space          string
	User, Password string
	APIKey         string
	TLS            *tls.Config // nil trusts the system's authorities
}

// Refusal is an answer other than a whole import. Kibana gives the status 200
// when it refuses single objects.
type Refusal struct {
	Status int
	Reason string
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("it answered %d: %s", r.Status, r.Reason)
}

// Import creates or replaces the objects, and returns how many.
func (s *Server) Import(ctx context.Context, objects []byte) (int, error) {
	req, err := s.request(ctx, objects)
	if err != nil {
		return 0, err
	}
	client := http.Client{
		Timeout:   importTimeout,
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: s.TLS, DisableKeepAlives: true},
		// A redirect leads to a login page, or turns the request into a GET.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	resp, err := client.Do(req)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	return outcome(resp)
}

func (s *Server) request(ctx context.Context, objects []byte) (*http.Request, error) {
	target, err := url.Parse(strings.TrimSpace(s.URL))
	if err != nil || target.Host == "" || target.Scheme != "http" && target.Scheme != "https" {
		return nil, errors.New("want an address such as http://127.0.0.1:5601")
	}
	if s.Space != "" {
		target = target.JoinPath("s", url.PathEscape(s.Space))
	}
	target = target.JoinPath("api/saved_objects/_import")
	target.RawQuery = "overwrite=true"
	target.Fragment = ""

	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	// Kibana insists on the extension. Writes to a buffer do not fail.
	file, _ := form.CreateFormFile("file", "parley.ndjson")
	_, _ = file.Write(objects)
	_ = form.Close()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), &body)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", form.FormDataContentType())
	req.Header.Set("kbn-xsrf", "true")
	switch {
	case s.APIKey != "" && s.User != "":
		return nil, errors.New("give an API key or a user, not both")
	case (s.User == "") != (s.Password == ""):
		return nil, errors.New("a user and a password go together")
	case s.APIKey != "":
		req.Header.Set("Authorization", "ApiKey "+strings.TrimSpace(s.APIKey))
	case s.User != "":
		req.SetBasicAuth(s.User, strings.TrimRight(s.Password, "\r\n"))
	}
	return req, nil
}

func outcome(resp *http.Response) (int, error) {
	var answer struct {
		Success      bool
		SuccessCount int
		Message      string
		Errors       []struct {
			Type, ID string
			Error    struct{ Type, Message string }
		}
	}
	err := json.NewDecoder(io.LimitReader(resp.Body, 1<<20)).Decode(&answer)
	switch location := resp.Header.Get("Location"); {
	case location != "":
		return 0, &Refusal{resp.StatusCode, "go to " + location}
	case resp.StatusCode != http.StatusOK:
		return 0, &Refusal{resp.StatusCode, cmp.Or(answer.Message, http.StatusText(resp.StatusCode))}
	case err != nil, !answer.Success && len(answer.Errors) == 0:
		return 0, errors.New("the answer is not that of Kibana's import API")
	case answer.Success:
		return answer.SuccessCount, nil
	}
	reason := "these objects were not imported:"
	for _, e := range answer.Errors {
		reason += strings.TrimRight(fmt.Sprintf("\n  %s %s: %s %s", e.Type, e.ID, e.Error.Type, e.Error.Message), " ")
	}
	return 0, &Refusal{resp.StatusCode, reason}
}
