package api

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestAnAnswerBeyondTheLimitIsRefusedByName(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"summary":{"state":"verified"},"talks":[`+strings.Repeat(`{"id":"a"},`, 200_000)+`{}]}`)
	}))
	defer server.Close()
	client, err := NewClient(ClientConfig{URL: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := client.View(t.Context(), Selector{Conversation: "c"}); err != nil {
		t.Fatal(err)
	}
	client.decodeLimit = 1 << 20
	if _, err := client.View(t.Context(), Selector{Conversation: "c"}); err == nil || !strings.Contains(err.Error(), "over 1 MiB") {
		t.Errorf("got %v", err)
	}
}
